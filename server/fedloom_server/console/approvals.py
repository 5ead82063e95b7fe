"""The jobs that wait for this node's owner, and the owner's answer."""

import hashlib
import json
from collections.abc import Mapping
from http import HTTPStatus

from fedloom_core.link.circle import Refusal
from fedloom_core.report.exhibits import Bullets
from fedloom_core.report.wording import few_names
from fedloom_protos.v1.node_pb2 import Decision, Request
from fedloom_server.console.node import Node
from fedloom_server.console.pages import Page, moment


def listing(node: Node) -> Page:
    """It is not live: a request must not change under the hand that is about to answer it."""
    cards = [_card(request, node.admission.name) for request in node.attendance.jobs.requests()]
    subtitle = "These jobs wait for you. An answer holds for that one job."
    return Page("Approvals", subtitle=subtitle, template="approvals.html", more={"cards": cards})


def decide(node: Node, job_id: str, form: Mapping[str, str]) -> None:
    jobs, answer = node.attendance.jobs, form.get("answer")
    if answer not in ("approve", "reject"):
        raise Refusal(HTTPStatus.BAD_REQUEST, "the form holds no answer; press Approve or Reject")
    if not (request := next((r for r in jobs.requests() if r.job.id == job_id), None)):
        message = f"the job `{job_id}` no longer waits for your approval, so nothing was done"
        raise Refusal(HTTPStatus.CONFLICT, f"{message}; Jobs shows what became of it")
    if form.get("shown") != _digest(request):
        message = "the job now asks for something else, so nothing was done; read it again"
        raise Refusal(HTTPStatus.CONFLICT, f"{message} under Approvals")
    jobs.decide(Decision(job=job_id, approved=answer == "approve", reason=form.get("reason", "")))


def _digest(request: Request) -> str:
    """A job can come back for more leave, which a page that was left open has not shown."""
    asked = [request.job.spec, request.job.submitter, sorted(request.leaves.items())]
    return hashlib.sha256(json.dumps(asked).encode()).hexdigest()


def _card(request: Request, owner: str) -> dict[str, object]:
    return {
        "request": request,
        "shown": _digest(request),
        "submitted": moment(request.job.submitted),
        "leaves": sorted(request.leaves.items()),
        "learners": _learners(request, owner),
    }


def _learners(request: Request, owner: str) -> list[Bullets]:
    """Members that learn the same are shown together, and the owner last."""
    alike: dict[tuple[str, ...], list[str]] = {}
    for learner in sorted(request.learners, key=lambda learner: learner.member == owner):
        name = f"{owner} (you)" if learner.member == owner else learner.member
        alike.setdefault(tuple(learner.facts), []).append(name)
    return [Bullets(few_names(names), facts or ["Nothing."]) for facts, names in alike.items()]
