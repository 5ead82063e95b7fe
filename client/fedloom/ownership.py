"""For a job on this machine: what each party's node would offer, were its owner the user."""

import re
from pathlib import Path

from fedloom_core.errors import FedloomError
from fedloom_core.runtime.plan import Plan
from fedloom_core.spec.job import Job
from fedloom_core.spec.offer import Guards, Offer, Offers
from fedloom_core.spec.reading import is_url
from fedloom_core.spec.settings import read_toml

_FUNCTION = re.compile(r"[A-Za-z_][\w.]*:[A-Za-z_]\w*")


def offer_of(data: str, base: Path, party: str = "", query: str | None = None) -> Offer:
    """`data` is a path from `base`, a database's URL, or module:function.

    A .toml file describes one dataset, as a table under [data] does in node.toml.
    """
    if is_url(data):
        return _from(base, Offer.parse({"url": data, "query": query}, party))
    file = base / Path(data).expanduser()
    if file.is_file() and file.suffix.lower() == ".toml":
        return _from(file.parent, Offer.parse(read_toml(file), str(file)))
    if file.is_file():
        return Offer(path=file.resolve(), query=query)
    if _FUNCTION.fullmatch(data):
        return Offer(loader=data)
    raise FedloomError(f"there is no file {file}; check the path", party=party)


def _from(base: Path, offer: Offer) -> Offer:
    if not offer.path:
        return offer
    if not (file := base / offer.path.expanduser()).is_file():
        raise FedloomError(f"there is no file {file}; check the path")
    return offer.model_copy(update={"path": file.resolve()})


def _name(data: str) -> str:
    return "database" if is_url(data) else Path(data).name


def without_paths(job: Job) -> Job:
    """As it would be submitted: with a name for each dataset, and no URL, query or bins."""
    parties = {
        name: party.model_copy(
            update={
                "data": _name(party.data),
                "query": None,
                "bins": {},
                "validation_data": party.validation_data
                and f"validation {_name(party.validation_data)}",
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
            "ask": "never",
            "guards": guards,
        } | ({"bins": party.bins} if party.bins else {})
        data = {}
        keys, queries = plan.job.parties[name].datasets, [party.query, None]
        for key, given, query in zip(keys, party.datasets, queries, strict=False):
            offer = offer_of(given, base, name, query)
            if job.trained_by and party.sheet:
                from fedloom_core.runtime.offered import for_scoring

                offer = for_scoring(party, offer)
            data[key] = offer.model_copy(update=party.reading | offer.reading | terms)
        kinds = [str(model.get("kind")) for model in (job.model, party.model)]
        offers[name] = Offers(
            data=data,
            models={kind: kind for kind in kinds if _FUNCTION.fullmatch(kind)},
            code=base.resolve(),
        )
    return offers
