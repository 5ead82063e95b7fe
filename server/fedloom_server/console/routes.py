"""The console's addresses. Each passes the same checks, so a new one is closed."""

import asyncio
import inspect
import logging
from collections.abc import Awaitable, Callable
from http import HTTPStatus
from urllib.parse import parse_qsl

from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from fedloom_core.link.circle import Refusal
from fedloom_core.spec.offer import NODE_FILE
from fedloom_core.spec.online import Online
from fedloom_server.console import approvals, datasets, jobs, members, models
from fedloom_server.console.access import ROOT, TOKEN_FILE, Access, comes_from_own_page
from fedloom_server.console.node import Node
from fedloom_server.console.pages import HEADERS, Frame, Page, response
from fedloom_server.online.cache import refusal_for
from fedloom_server.web.bodies import body_of
from fedloom_server.web.token import token_in

PATHS = ("/", ROOT, f"{ROOT}/*")  # which the scoring token neither guards nor opens
Form = dict[str, str]
_Handler = Callable[[Request, Form], Awaitable[Page | Response]]
_View = Callable[..., Page | Awaitable[Page]]
_VIEWS: dict[str, _View] = {
    "jobs": jobs.listing,
    "jobs/{job_id}": jobs.one,
    "approvals": approvals.listing,
    "models": models.listing,
    "models/{job_id}": models.one,
    "datasets": datasets.own,
    "datasets/partners": datasets.of_partners,
    "members": members.listing,
    "pulse": lambda _: Page(""),  # the frame alone, for pages that are not live
}
_ENTRANCES = ("/", ROOT, f"{ROOT}/", f"{ROOT}/sign-in", f"{ROOT}/sign-out")
_LARGEST_FORM = 1 << 20
# A stored report has its own policy, for the stylesheet of its day. This one only adds to it.
_REPORT_POLICY = "sandbox; default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'"
log = logging.getLogger(__name__)


class Console:
    def __init__(self, node: Node, settings: Online) -> None:
        self._node, self._name = node, node.admission.name
        file = node.admission.folder / TOKEN_FILE
        self._access = Access(self._name, token_in(file), settings)
        log.info(
            "%s has its console at %s%s, with the token in %s", self._name, settings.url, ROOT, file
        )

    def routes(self) -> list[Route]:
        return [
            *(Route(path, lambda _: _go_to("jobs")) for path in _ENTRANCES),
            *(self._route("GET", path, self._showing(view)) for path, view in _VIEWS.items()),
            self._route("GET", "models/{job_id}/report", self._report),
            self._route("POST", "approvals/{job_id}", self._decide),
            self._route("POST", "sign-in", self._sign_in, needs_session=False),
            self._route("POST", "sign-out", self._sign_out),
            self._route("GET", "{other:path}", _nothing),
        ]

    def _route(self, method: str, path: str, handle: _Handler, needs_session: bool = True) -> Route:
        async def endpoint(request: Request) -> Response:
            try:
                form = await self._checked_form(request)
                turned_away = self._turn_away(request, form) if needs_session else None
                answer = turned_away or await handle(request, form)
                return self._framed(request, answer) if isinstance(answer, Page) else answer
            except Exception as error:
                return self._framed(request, self._trouble(refusal_for(error)))

        return Route(f"{ROOT}/{path}", endpoint, methods=[method])

    async def _checked_form(self, request: Request) -> Form:
        if not self._access.is_addressed_here(request):
            raise Refusal(
                HTTPStatus.MISDIRECTED_REQUEST,
                "the console does not answer to this name; use its IP address, "
                f"or add the name to `names` under [online] in {NODE_FILE} and restart the node",
            )
        if request.method != "POST":
            return {}
        if not comes_from_own_page(request):
            message = "this form was not sent from the console's own page, so nothing was done"
            raise Refusal(HTTPStatus.FORBIDDEN, f"{message}; a proxy must pass on the Host header")
        body = await body_of(request, _LARGEST_FORM, "write less")
        return dict(parse_qsl(body.decode(errors="replace")))

    def _turn_away(self, request: Request, form: Form) -> Page | None:
        if not (session := self._access.session_of(request)):
            return _sign_in_page(_place(request) if request.method != "POST" else "approvals")
        if request.method == "POST" and not session.is_proved_by(form.get("proof", "")):
            message = "this form is out of date, so nothing was done; open its page again"
            raise Refusal(HTTPStatus.FORBIDDEN, message)
        return None

    def _framed(self, request: Request, page: Page) -> Response:
        access, attendance = self._access, self._node.attendance
        if not (access.is_addressed_here(request) and (session := access.session_of(request))):
            return response(page, self._name if page.template == "sign_in.html" else "", None)
        tab, waiting = _place(request).partition("/")[0], len(attendance.jobs.requests())
        frame = Frame(tab, session.proof, attendance.connected.is_set(), waiting)
        return response(page, self._name, frame)

    def _trouble(self, refusal: Refusal) -> Page:
        more = {"cause": refusal.message, "detail": refusal.detail, "culprit": refusal.party}
        status = refusal.status
        return Page(status.phrase.capitalize(), template="trouble.html", more=more, status=status)

    def _showing(self, view: _View) -> _Handler:
        async def show(request: Request, _: Form) -> Page:
            page = view(self._node, **request.path_params)
            return await page if inspect.isawaitable(page) else page

        return show

    async def _report(self, request: Request, _: Form) -> Response:
        file = models.report_of(self._node, job_id := request.path_params["job_id"])
        if not file:
            message = f"this node has no report of a job `{job_id}`; only a training leaves one"
            raise Refusal(HTTPStatus.NOT_FOUND, message)
        headers = HEADERS | {"Content-Security-Policy": _REPORT_POLICY}
        return HTMLResponse(await asyncio.to_thread(file.read_bytes), headers=headers)

    async def _decide(self, request: Request, form: Form) -> Response:
        approvals.decide(self._node, job_id := request.path_params["job_id"], form)
        return _go_to(f"jobs/{job_id}")

    async def _sign_in(self, request: Request, form: Form) -> Page | Response:
        if not self._access.is_token(form.get("token", "")):
            return _sign_in_page(form.get("next", "jobs"), was_wrong=True)
        self._access.sign_in(request, onward := _go_to(form.get("next", "jobs")))
        return onward

    async def _sign_out(self, request: Request, _: Form) -> Response:
        self._access.sign_out(request, onward := _go_to("jobs"))
        return onward


async def _nothing(request: Request, _: Form) -> Page:
    raise Refusal(HTTPStatus.NOT_FOUND, "the console has no such page; choose one above")


def _sign_in_page(onward: str, was_wrong: bool = False) -> Page:
    more = {"next": onward, "was_wrong": was_wrong}
    return Page("Sign in", template="sign_in.html", more=more, status=HTTPStatus.FORBIDDEN)


def _place(request: Request) -> str:
    return str(request.scope["path"]).removeprefix(f"{ROOT}/")


def _go_to(place: str) -> Response:
    """Whatever the place, the address stays on this host."""
    return RedirectResponse(f"{ROOT}/{place}", HTTPStatus.SEE_OTHER, HEADERS)
