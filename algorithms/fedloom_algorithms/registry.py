"""Every algorithm, by the name that job files use. Each is imported when it is first needed."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fedloom_core.errors import FedloomError
from fedloom_core.runtime.plan import Circumstances, Plan, Planner
from fedloom_core.spec.job import Job
from fedloom_core.spec.settings import suggest

if TYPE_CHECKING:
    from fedloom_algorithms.nn.offline import Scorer
    from fedloom_core.store.models import Manifest

# The folder whose `declaration.plan` plans the job.
ALGORITHMS = {
    "psi": "psi",
    "logistic": "regression",
    "linear": "regression",
    "poisson": "regression",
    "trees": "trees",
    "scorecard": "scorecard",
    "fedavg": "horizontal",
    "fedper": "horizontal",
    "per-fedavg": "horizontal",
    "fedgen": "horizontal",
    "pvfed": "pvfed",
    "transfer": "transfer",
}
_NETWORKS = ("horizontal", "pvfed", "transfer")  # folders whose models score with no partner


def plan(job: Job, circumstances: Circumstances) -> Plan:
    if job.algorithm not in ALGORITHMS:
        cure = suggest(job.algorithm, ALGORITHMS)
        raise FedloomError(f"there is no algorithm `{job.algorithm}`; {cure}")
    if circumstances.submitter not in job.parties:
        raise FedloomError(
            f"is not in this job; submit it as one of {', '.join(job.parties)}",
            party=circumstances.submitter,
        )
    planner: Planner = import_module(f"{__package__}.{ALGORITHMS[job.algorithm]}.declaration").plan
    assistance = import_module(f"{__package__}.blocks.assistance")
    planned: Plan = assistance.if_asked(planner(job, circumstances), circumstances)
    return planned


def offline_scorer(folder: Path) -> Scorer:
    """For a stored network."""
    import_module(f"{__package__}.nn.settings").require_torch()
    manifest = import_module(f"{__package__}.nn.stored").Manifest.load(folder)
    home = "pvfed" if manifest.algorithm == "pvfed" else "nn"
    scorer: Scorer = import_module(f"{__package__}.{home}.offline").scorer(folder, manifest)
    return scorer


def online_part(folder: Path, manifest: Manifest) -> Any:
    """An `online.GuestPart` if the party is its `guest`, and otherwise an `online.HostPart`."""
    if not (home := ALGORITHMS.get(algorithm := manifest.trained.algorithm)):
        raise FedloomError(f"its fedloom has no algorithm `{algorithm}`; upgrade fedloom")
    if home in _NETWORKS:
        import_module(f"{__package__}.nn.settings").require_torch()
        home = "nn"
    return import_module(f"{__package__}.{home}.online").load(folder, manifest)
