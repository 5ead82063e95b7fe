"""`fedloom init`: a folder for each member of a new federation."""

from collections.abc import Sequence
from pathlib import Path

from fedloom.inputs import PathLike
from fedloom_core.errors import FedloomError
from fedloom_core.identity.authority import Authority
from fedloom_core.spec.federation import Federation
from fedloom_core.spec.names import AUTHORITY, COORDINATOR
from fedloom_core.spec.offer import NODE_FILE
from fedloom_core.store.files import write_private

_NODE_TEMPLATE = """\
# The datasets that this node offers. Changes apply from the next job, with no restart.
#
# [data.loans]
# path = "loans.csv"     # from this folder; or give --data loans=FILE to `fedloom node`
# members = ["telco"]    # who may use it; leave this out for the whole federation
# id = "customer_id"     # the only column to match on
# labels = ["defaulted"] # the only columns to predict; they are never features
# features = ["age"]     # the only columns to predict from; leave this out for all the rest
# leave = []             # what needs no further asking; `fedloom explain` names what a job needs
"""


def init(
    folder: PathLike,
    *,
    address: str,
    parties: Sequence[str] = (),
    coordinator_run_by: str | None = None,
) -> dict[str, Path]:
    """Returns each member's folder. The authority's key goes in a folder that no daemon needs.

    The members made here pin one another. Parties that are to make their own keys `join` later.
    """
    settings = {
        "address": address,
        "parties": list(parties),
        "coordinator_run_by": coordinator_run_by,
    }
    federation, root = Federation.parse(settings, ""), Path(folder)
    if len(parties) == 1:
        raise FedloomError(
            "a federation has two or more parties; give --party for each, "
            "or for none if all will `fedloom join`"
        )
    if parties and coordinator_run_by not in (None, *parties):
        raise FedloomError(
            f"the coordinator is run by `{coordinator_run_by}`, which is not a party; "
            "name one, or leave this out for an independent coordinator"
        )
    folders = {name: root / name for name in (COORDINATOR, *parties)}
    for path in (root / AUTHORITY, *folders.values()):
        if path.exists():
            raise FedloomError(f"{path} exists already, and may hold keys; choose another folder")
    authority = Authority()
    issued = {name: authority.issue(name) for name in folders}
    (root / AUTHORITY).mkdir(mode=0o700, parents=True)
    authority.save(root / AUTHORITY)
    federation.save(root / AUTHORITY)
    for name, path in folders.items():
        path.mkdir(mode=0o700)
        issued[name].save(path)
        furnish(path, name, federation)
    return folders


def furnish(folder: Path, name: str, federation: Federation) -> None:
    """A new member's settings."""
    federation.save(folder)
    if name != COORDINATOR and not (folder / NODE_FILE).exists():
        write_private(folder / NODE_FILE, _NODE_TEMPLATE.encode())
