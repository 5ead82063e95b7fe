"""Draw each protocol from its declared steps: `python docs/generate.py [OUTPUT_FOLDER]`."""

import sys
from pathlib import Path

from fedloom_algorithms.registry import plan
from fedloom_core.link.steps import Role, Step
from fedloom_core.runtime.plan import Circumstances, Plan
from fedloom_core.spec.job import Job

DOCS = Path(__file__).parent
MARKER = "<!-- docs/generate.py writes all that follows. -->\n"
VERTICAL = {"bank": {"data": "", "label": "y"}, "telco": {"data": ""}}
HORIZONTAL = {name: {"data": ""} for name in ("north", "south", "west")}
PAGES = {
    "choosing-a-protocol.md": [
        ("logistic", VERTICAL, {"protocol": "exact"}),
        ("linear", VERTICAL, {"protocol": "exact"}),
        ("logistic", VERTICAL, {"protocol": "coordinated"}),
        ("logistic", VERTICAL, {"protocol": "two-party"}),
    ],
    "horizontal.md": [
        ("fedavg", HORIZONTAL, {"aggregation": "masked"}),
        ("fedavg", HORIZONTAL, {"aggregation": "paillier"}),
    ],
    "trees.md": [("trees", VERTICAL, {})],
    "scorecards.md": [("scorecard", VERTICAL, {})],
    "pvfed.md": [("pvfed", VERTICAL, {})],
    "transfer.md": [("transfer", VERTICAL, {})],
}


def name(role: Role) -> str:
    return " and ".join(str(single.name).lower() for single in role)


def arrows(steps: tuple[Step, ...], roles: list[Role]) -> list[str]:
    return [
        f"{name(sender)}->>{name(receiver)}: {step.name}: {step.carries}"
        for step in steps
        for sender in roles
        for receiver in roles
        if sender in step.sender and receiver in step.receiver and sender is not receiver
    ]


def section(planned: Plan) -> str:
    roles = list(dict.fromkeys(planned.roles.values()))
    loop = [f"  {arrow}" for arrow in arrows(planned.loop, roles)]
    flow = [*arrows(planned.steps, roles), "loop", *loop, "end", *arrows(planned.last, roles)]
    return "\n".join(
        [
            f"\n### {planned.title[0].upper()}{planned.title[1:]}\n",
            "| Who | Learns |\n| --- | --- |",
            *(f"| {name(d.learner)} | {d.fact} |" for d in planned.disclosures),
            "\n```mermaid\nsequenceDiagram",
            *(f"  participant {name(role)}" for role in roles),
            *(f"  {line}" for line in flow),
            "```\n",
        ]
    )


def generate(out: Path) -> None:
    for page, jobs in PAGES.items():
        text = (DOCS / page).read_text(encoding="utf-8").partition(MARKER)[0] + MARKER
        for algorithm, parties, options in jobs:
            job = Job.parse({"algorithm": algorithm, "parties": parties, "options": options}, page)
            text += section(plan(job, Circumstances(next(iter(parties)), True)))
        (out / page).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    generate(Path(sys.argv[1]) if len(sys.argv) > 1 else DOCS)
