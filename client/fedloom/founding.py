"""`fedloom init`: a folder for each member of a new federation."""

from collections.abc import Sequence
from pathlib import Path

from fedloom.inputs import PathLike
from fedloom_core.errors import FedloomError
from fedloom_core.identity.authority import Authority
from fedloom_core.identity.credentials import certificate_pem, key_pem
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
    parties: Sequence[str],
    coordinator_run_by: str | None = None,
) -> dict[str, Path]:
    """Returns each member's folder. The authority's key goes in a folder that no daemon needs."""
    settings = {
        "address": address,
        "parties": list(parties),
        "coordinator_run_by": coordinator_run_by,
    }
    federation, root = Federation.parse(settings, ""), Path(folder)
    folders = {name: root / name for name in (COORDINATOR, *parties)}
    for path in (root / AUTHORITY, *folders.values()):
        if path.exists():
            raise FedloomError(f"{path} exists already, and may hold keys; choose another folder")
    authority = Authority()
    (root / AUTHORITY).mkdir(mode=0o700, parents=True)
    write_private(root / AUTHORITY / "authority.key", key_pem(authority.key))
    write_private(root / AUTHORITY / "authority.crt", certificate_pem(authority.certificate))
    for name, path in folders.items():
        path.mkdir(mode=0o700)
        authority.issue(name).save(path)
        federation.save(path)
        if name != COORDINATOR:
            write_private(path / NODE_FILE, _NODE_TEMPLATE.encode())
    return folders
