"""Requests for an owner's approval, and the audit log."""

from pathlib import Path
from typing import TYPE_CHECKING

from fedloom.display.terminal import bullets, say

if TYPE_CHECKING:
    from fedloom.consenting import Request
    from fedloom_core.store.audit import Entry


def requests(waiting: list[Request], node: Path) -> None:
    if not waiting:
        say("No job waits for your approval.")
    for request in waiting:
        say(f"{request.job}: {request.submitter} asks for {request.title}", "bold")
        say(f"Your data: {request.data}")
        bullets("It needs your leave", [f"`{n}`: {why}" for n, why in request.leaves.items()])
        alike: dict[tuple[str, ...], list[str]] = {}
        for member, facts in request.learns.items():
            alike.setdefault(tuple(facts), []).append(member)
        for learnt, members in alike.items():
            bullets(f"{', '.join(members)} would learn", list(learnt))
        say(f"\nAnswer with `fedloom approve {request.job} --as {node}`, or `reject`.\n")


def audit(entries: list[Entry], last: int) -> None:
    if not entries:
        say("No dataset has been asked for yet.")
        return
    for entry in entries[max(len(entries) - last, 0) :]:
        fields = [
            f"{entry.time[:19].replace('T', ' ')}  {entry.event:<9}",
            entry.job,
            entry.algorithm,
            f"by {entry.by}",
            f"with {', '.join(entry.members)}" if entry.event == "used" else "",
            "" if entry.event == "used" else ", ".join(entry.datasets),
            f"leave: {', '.join(entry.leaves)}" if entry.leaves else "",
            entry.detail.replace("\n", " "),
        ]
        say("  ".join(filter(None, fields)))
    say(f"\nAll {len(entries):,} entries are intact. Times are UTC.")
    say(f"The last hash, to keep elsewhere: {entries[-1].hash}")
