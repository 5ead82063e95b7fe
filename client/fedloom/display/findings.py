"""What can be said of a job before it runs."""

from typing import TYPE_CHECKING

from fedloom.display.terminal import bullets, rows, say

if TYPE_CHECKING:
    from fedloom.explanation import Explanation
    from fedloom_core.runtime.forecast import Forecast

_MOST_COLUMNS = 60


def explanation(explained: Explanation) -> None:
    say(explained.title[0].upper() + explained.title[1:], "bold")
    say("Raw rows, labels and unmatched ids are never sent.")
    if explained.needs_independent_coordinator:
        say("It needs a coordinator that colludes with no party.")
    by_role: dict[str, list[str]] = {}
    for member, role in explained.roles.items():
        by_role.setdefault(role, []).append(member)
    whom = {members[0]: _who(role, members) for role, members in by_role.items()}
    for member, who in whom.items():
        bullets(f"{who} learns", explained.learns[member])
    for member in filter(explained.leave.__contains__, whom):
        needed = explained.leave[member].items()
        bullets(f"{whom[member]} must give leave", [f"`{name}`: {why}" for name, why in needed])


def _who(role: str, members: list[str]) -> str:
    if len(members) > 1:
        return f"Each {role}" + (f" ({', '.join(members)})" if len(members) < 6 else "")
    return f"The {role}" if members == [role] else f"{members[0]} ({role})"


def forecast(found: Forecast) -> None:
    for party, own in found.parties.items():
        say(f"{party}: {own.rows:,} rows", "bold")
        shown = own.columns
        if len(shown) > _MOST_COLUMNS:
            shown = [column for column in shown if column.use != "feature"]
            say(
                f"{len(own.columns) - len(shown):,} columns are plain features, and are not listed."
            )
        if shown:
            cells = [[c.name, c.kind, f"{c.blanks:,}" if c.blanks else "", c.use] for c in shown]
            rows(["column", "read as", "blanks", "use"], cells)
        if own.positive_class:
            say(f"The positive class is `{own.positive_class}`, against `{own.classes[0]}`.")
        elif own.classes:
            say(f"The label has {len(own.classes)} classes: {', '.join(own.classes[:20])}.")
        for note in own.notes:
            say(note, "yellow")
        for refusal in own.refusals:
            say(f"Would be refused: {refusal}", "red")
        say("")
    if found.matched is not None:
        say(f"{found.matched:,} ids are shared by all.")
    if found.would_run:
        seconds, megabytes = (
            float(f"{figure:.2g}") for figure in (found.seconds, found.bytes / 1e6)
        )
        time = f"{seconds:.0f} s" if seconds < 180 else f"{seconds / 60:,.0f} minutes"
        say(f"No guard here would refuse. Expect about {time} on two cores, and {megabytes:,g} MB.")
