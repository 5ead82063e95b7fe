"""For a job on this machine: what each party's node would offer, were its owner the user."""

import re
from pathlib import Path

from fedloom_core.errors import FedloomError
from fedloom_core.runtime.plan import Plan
from fedloom_core.spec.job import Job
from fedloom_core.spec.offer import Guards, Offer, Offers

_FUNCTION = re.compile(r"[A-Za-z_][\w.]*:[A-Za-z_]\w*")


def offer_of(data: str, base: Path, party: str = "") -> Offer:
    """`data` is a path from `base`, or module:function."""
    file = base / Path(data).expanduser()
    if file.is_file():
        return Offer(path=file.resolve())
    if _FUNCTION.fullmatch(data):
        return Offer(loader=data)
    raise FedloomError(f"there is no file {file}; check the path", party=party)


def without_paths(job: Job) -> Job:
    """As it would be submitted: with a name for each dataset."""
    parties = {
        name: party.model_copy(
            update={
                "data": Path(party.data).name,
                "validation_data": party.validation_data
                and f"validation {Path(party.validation_data).name}",
            }
        )
        for name, party in job.parties.items()
    }
    return job.model_copy(update={"parties": parties})


def offers_for(job: Job, plan: Plan, base: Path, guards: Guards) -> dict[str, Offers]:
    """`plan` is for the job `without_paths`. Every owner gives the leave that it needs."""
    offers = {}
    for name, party in job.parties.items():
        terms = {
            "id": party.id,
            "leave": [x.name for x in plan.leaves_from(name)],
            "guards": guards,
        }
        datasets = zip(plan.job.parties[name].datasets, party.datasets, strict=True)
        kinds = [str(model.get("kind")) for model in (job.model, party.model)]
        offers[name] = Offers(
            data={
                key: offer_of(data, base, name).model_copy(update=terms) for key, data in datasets
            },
            models={kind: kind for kind in kinds if _FUNCTION.fullmatch(kind)},
            code=base.resolve(),
        )
    return offers
