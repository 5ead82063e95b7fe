"""`fedloom check`: how each file is read, and whether the job would run. Nothing is sent."""

from collections import defaultdict
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from fedloom.frames import on_disk
from fedloom.inputs import Changes, JobSource, PathLike, base_folder, load_job
from fedloom.ownership import offers_for, without_paths
from fedloom_algorithms.registry import plan
from fedloom_core.identity.credentials import Credentials
from fedloom_core.runtime.consent import check_offers
from fedloom_core.runtime.forecast import Findings, Forecast
from fedloom_core.runtime.offered import check_uses
from fedloom_core.runtime.plan import Circumstances, Plan
from fedloom_core.runtime.seat import Seat
from fedloom_core.spec.federation import Federation
from fedloom_core.spec.offer import Guards, Offers
from fedloom_protos.v1.node_pb2 import Event


def check(
    job: JobSource,
    *,
    node: PathLike | None = None,
    changes: Changes = None,
    guards: Mapping[str, object] | None = None,
) -> Forecast:
    """With `node`, only that party's data is read, and all its ids are taken to match."""
    if node:
        name, federation = Credentials.load(Path(node)).name, Federation.load(Path(node))
        circumstances = Circumstances(name, federation.coordinator_run_by is None)
        planned = plan(load_job(job, changes), circumstances)
        return _foresee(planned, name, {name: Offers.load(Path(node), {})})
    with on_disk(job) as source:
        loaded = load_job(source, changes, with_files=True)
        planned = plan(without_paths(loaded), Circumstances(loaded.natural_submitter, True))
        offers = offers_for(
            loaded, planned, base_folder(source), Guards.parse(guards or {}, "--guard")
        )
        return _foresee(planned, loaded.natural_submitter, offers)


def _foresee(planned: Plan, submitter: str, offers: Mapping[str, Offers]) -> Forecast:
    job, seats = planned.job, {}
    early: dict[str, Findings] = defaultdict(Findings)

    def hear(name: str, event: Event) -> None:
        early[name].notes.append(event.note)

    for name, offered in offers.items():
        party = job.parties[name]
        with early[name].trying():
            for leave in check_offers(planned, name, offered):
                early[name].notes.append(f"The job will wait for your approval: {leave.because}.")
            for dataset in party.datasets:
                check_uses(party, offered.data[dataset])
        if set(party.datasets) <= set(offered.data):
            seats[name] = Seat(name, "", job, submitter, offered, Path(), partial(hear, name))
    forecast = planned.foresee(seats) if planned.foresee and seats else Forecast({})
    for name, first in early.items():
        findings = forecast.parties.setdefault(name, Findings())
        findings.notes[:0] = first.notes
        findings.refusals = list(dict.fromkeys(first.refusals + findings.refusals))
    return forecast
