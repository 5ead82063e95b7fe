"""A party's report on a training: the algorithm's sections, then those that every job has."""

from datetime import UTC, datetime

from fedloom_core.link.steps import Role
from fedloom_core.report.exhibits import Bullets, Exhibit, Section, Table
from fedloom_core.report.wording import at_most, few_names, settings_of
from fedloom_core.runtime.plan import Plan
from fedloom_core.runtime.seat import Report, Seat
from fedloom_core.spec.names import COORDINATOR
from fedloom_core.store.files import write_private
from fedloom_core.store.models import Manifest

FILE = "report.html"
_MOST_NOTES = 200


def write_report(seat: Seat, plan: Plan, report: Report) -> None:
    """A trained model is worth more than its report, so no fault here fails the job."""
    try:
        write_private(seat.results / FILE, _page(seat, plan, report).encode(errors="replace"))
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        seat.tell(f"Its {FILE} could not be written ({cause}); the other results are whole.")


def fingerprints(manifest: Manifest) -> list[tuple[str, str]]:
    parts = [(f"Part of {name}", digest) for name, digest in manifest.parts.items()]
    return [(f"Training data of {manifest.party}", manifest.data), *parts]


def _page(seat: Seat, plan: Plan, report: Report) -> str:
    from fedloom_core.report.pages import render

    assert report.sections
    method, space, rest = plan.title.partition(" ")  # pvFed keeps its spelling
    sections = [*report.sections(), _notes(seat), _learnt(seat, plan), _record(seat, report)]
    return render(
        "report.html",
        title=seat.job.name or f"Job {seat.job_id}",
        subtitle=(method.capitalize() if method.islower() else method) + space + rest,
        party=seat.name,
        particulars={
            "Job": seat.job_id,
            "Parties": few_names(list(seat.job.parties)),
            "Role": _role_name(plan.roles[seat.name]),
            "Trained": f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
        },
        sections=[section for section in sections if section.exhibits],
    )


def _notes(seat: Seat) -> Section:
    notes = at_most(_MOST_NOTES, list(dict.fromkeys(seat.told)))
    lead = f"What the owner of {seat.name} was told while the job ran."
    return Section("Notes", [Bullets("", notes)] if notes else [], lead)


def _learnt(seat: Seat, plan: Plan) -> Section:
    members: dict[Role, list[str]] = {}
    for name, role in {**plan.roles, COORDINATOR: Role.COORDINATOR}.items():
        members.setdefault(role, []).append(name)
    exhibits: list[Exhibit] = [
        Bullets(f"{_who(role, names)} learnt", facts)
        for role, names in members.items()
        if (facts := [told.fact for told in plan.disclosures if role in told.learner])
    ]
    for role, names in members.items():
        if leaves := [f"`{x.name}`: {x.because}" for x in plan.leaves if role in x.owner]:
            exhibits.append(Bullets(f"{_who(role, names)} gave leave", leaves))
    if used := [f"`{x.name}`: {x.because}" for x in dict.fromkeys(seat.leaves_used)]:
        exhibits.append(Bullets(f"{seat.name} gave leave, which its guards asked for", used))
    trust = ", and that the coordinator colluded with no party" if plan.trusts_coordinator else ""
    lead = f"What the protocol shows each member. It assumes that all followed it{trust}."
    return Section("Who learnt what", exhibits, lead)


def _record(seat: Seat, report: Report) -> Section:
    settings = {
        "algorithm": seat.job.algorithm,
        "options": seat.job.options,
        "model": seat.job.model,
        "parties": {seat.name: seat.party.model_dump(mode="json", exclude_defaults=True)},
    }
    caption = "Settings that are not listed had their defaults."
    exhibits = [Table("Settings", ["Setting", "Value"], list(settings_of(settings)), caption)]
    if report.part:
        hashes = fingerprints(Manifest.load(seat.results))
        caption = "They tie this report to the stored model, whose manifest has the same."
        exhibits.append(Table("Fingerprints", ["Of", "SHA-256"], hashes, caption))
    return Section("Record", exhibits)


def _who(role: Role, names: list[str]) -> str:
    if role is Role.COORDINATOR:
        return "The coordinator"
    if len(names) == 1:
        return f"{names[0]} ({_role_name(role)})"
    return f"Each {_role_name(role)} ({few_names(names)})"


def _role_name(role: Role) -> str:
    return str(role.name).lower()
