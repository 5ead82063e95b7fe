"""Commands that found a federation, and change who is in it."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

import fedloom
from fedloom.commands.arguments import Folder, pairs
from fedloom.display import terminal

app = Typer()
AuthorityFolder = Annotated[Path, Argument(metavar="AUTHORITY", help="The authority's folder.")]
Own = Annotated[Path, Option("--as", metavar="DIR", help="Your node's or coordinator's folder.")]
Into = Annotated[Path, Option(metavar="DIR", help="Where invitations are written.")]
_STYLES = {"ok": "", "warning": "yellow", "failed": "bold red"}


@app.command()
def init(
    folder: Folder,
    address: Annotated[str, Option(metavar="HOST:PORT", help="Where nodes reach the coordinator.")],
    party: Annotated[
        list[str] | None, Option(metavar="NAME", help="Once for each party that will not `join`.")
    ] = None,
    coordinator_run_by: Annotated[
        str | None, Option(metavar="NAME", help="The party that runs the coordinator, if one does.")
    ] = None,
) -> None:
    """Make the folders, keys and certificates of a new federation."""
    parties = party or []
    made = fedloom.init(
        folder, address=address, parties=parties, coordinator_run_by=coordinator_run_by
    )
    terminal.say("Give each folder to its member alone, who starts it with:")
    for name, path in made.items():
        is_party = name in parties
        terminal.say(
            f"  fedloom node {path} --data NAME=FILE" if is_party else f"  fedloom {name} {path}"
        )
    terminal.say("A party that makes its own key starts with `fedloom join DIR --name NAME`.")
    terminal.say(f"Keep {folder / 'authority'} offline: only `invite` and `renew` need its key.")


@app.command()
def join(
    folder: Folder,
    invitation: Annotated[
        Path | None, Argument(metavar="[INVITATION]", help="From `invite` or `renew`.")
    ] = None,
    name: Annotated[
        str | None, Option("--name", metavar="NAME", help="Make a key and a request.")
    ] = None,
    trust_invitation: Annotated[
        bool,
        Option("--trust-invitation", help="Pin the members that it lists, without confirming."),
    ] = False,
) -> None:
    """Make your own key and ask to join, or finish with the invitation."""
    joined = fedloom.join(folder, invitation, name=name, trust_invitation=trust_invitation)
    terminal.say(f"{joined.name}'s fingerprint is {joined.fingerprint}")
    if joined.to_send:
        terminal.say(f"Send {joined.to_send} to the authority's holder; it holds no secret.")
        terminal.say(f"With the answer, run `fedloom join {folder} {joined.name}.invitation`.")
        return
    if lacking := [
        member.name for member in fedloom.members(node=folder) if not member.fingerprint
    ]:
        terminal.say(
            f"Exchange fingerprints with {', '.join(lacking)} in person or by phone, then:"
        )
        terminal.say(
            f"  fedloom trust {' '.join(f'{n}=FINGERPRINT' for n in lacking)} --as {folder}"
        )
    kind = "coordinator" if joined.name == "coordinator" else "node"
    terminal.say(f"Start, or restart, `fedloom {kind} {folder}`.")


@app.command()
def invite(
    authority: AuthorityFolder,
    request: Annotated[Path, Argument(metavar="REQUEST", help="From `fedloom join --name`.")],
    replace: Annotated[bool, Option("--replace", help="Accept a member's new key.")] = False,
    out: Into = Path(),
) -> None:
    """Answer a request to join."""
    invited = fedloom.invite(authority, request, replace=replace, out=out)
    name = invited.name
    terminal.say(f"{name}'s fingerprint is {invited.fingerprint}; check it with its operator.")
    terminal.say(f"Send {invited.to_send} back; it holds no secret.")
    if invited.admitted:
        terminal.say(f"The coordinator's folder beside {authority} now lets {name} in.")
    who = "Its partners" if invited.admitted else "The coordinator's operator and its partners"
    terminal.say(f"{who} run `fedloom trust {name}=FINGERPRINT --as DIR`.")


@app.command()
def renew(
    authority: AuthorityFolder,
    names: Annotated[
        list[str] | None, Argument(metavar="[NAME]...", help="By default, every member.")
    ] = None,
    out: Into = Path(),
) -> None:
    """Extend members' certificates. Their keys and all pins stay."""
    written = fedloom.renew(authority, names or (), out=out)
    terminal.say("Send each file to its member, who restarts its daemon after:")
    for path in written:
        terminal.say(f"  fedloom join DIR {path}")


@app.command()
def members(node: Own) -> None:
    """Show your fingerprint, and those that you have pinned."""
    listed = fedloom.members(node=node)
    width = max(len(member.name) for member in listed)
    for member in listed:
        shown = f"{member.fingerprint or 'not pinned'}{'  (yours)' if member.is_own else ''}"
        terminal.say(f"{member.name:<{width}}  {shown}")


@app.command()
def trust(
    fingerprints: Annotated[list[str], Argument(metavar="NAME=FINGERPRINT...")], node: Own
) -> None:
    """Pin keys whose fingerprints their owners have given you."""
    given = pairs(fingerprints, "the fingerprint", "telco=3f2a-…")
    fedloom.trust(given, node=node)
    terminal.say(f"Pinned {', '.join(given)}.")


@app.command()
def remove(name: Annotated[str, Argument(metavar="NAME")], node: Own) -> None:
    """Stop accepting a member. At the coordinator, this cuts it off at once."""
    for folder in fedloom.remove(name, node=node):
        terminal.say(f"Removed {name} from {folder}.")


@app.command()
def doctor(
    folder: Folder,
    timeout: Annotated[float, Option(min=0.1, metavar="SECONDS", help="For each step.")] = 10,
) -> None:
    """Find out why a member cannot reach the coordinator."""
    findings = fedloom.doctor(folder, timeout=timeout)
    for found in findings:
        terminal.say(f"{found.verdict:<8}{found.topic:<12}{found.text}", _STYLES[found.verdict])
    if findings[-1].verdict == "failed":
        raise Exit(1)
