"""`fedloom explain`: who would learn what from a job."""

from dataclasses import dataclass
from pathlib import Path

from fedloom.inputs import Changes, JobSource, PathLike, load_job
from fedloom_algorithms.registry import plan
from fedloom_core.identity.credentials import Credentials
from fedloom_core.link.steps import Role
from fedloom_core.runtime.plan import Circumstances
from fedloom_core.spec.federation import Federation
from fedloom_core.spec.names import COORDINATOR


@dataclass(frozen=True)
class Explanation:
    title: str
    roles: dict[str, str]  # by member
    learns: dict[str, list[str]]  # by member
    leave: dict[str, dict[str, str]]  # by owner: the name of each leave needed, and the reason
    needs_independent_coordinator: bool


def explain(
    job: JobSource, *, node: PathLike | None = None, changes: Changes = None
) -> Explanation:
    """No data is read. With `node`, the job is planned as that party's federation would plan it."""
    loaded = load_job(job, changes, with_files=not node)
    circumstances = Circumstances(loaded.natural_submitter, independent_coordinator=True)
    if node:
        independent = Federation.load(Path(node)).coordinator_run_by is None
        circumstances = Circumstances(Credentials.load(Path(node)).name, independent)
    planned = plan(loaded, circumstances)
    roles = {**planned.roles, COORDINATOR: Role.COORDINATOR}
    asked = {name: planned.leaves_from(name) for name in loaded.parties}
    return Explanation(
        title=planned.title,
        roles={name: str(role.name).lower() for name, role in roles.items()},
        learns=planned.learns,
        leave={
            name: {x.name: x.because for x in needed} for name, needed in asked.items() if needed
        },
        needs_independent_coordinator=planned.trusts_coordinator,
    )
