"""`members`, `trust` and `remove`: whose keys one folder accepts. Daemons follow at once."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from fedloom.inputs import PathLike
from fedloom_core.errors import FedloomError
from fedloom_core.identity.authority import AUTHORITY_KEY_FILE, Authority
from fedloom_core.identity.credentials import CERTIFICATE_FILE, Credentials
from fedloom_core.identity.papers import member_name
from fedloom_core.identity.pins import PinFile, as_fingerprint
from fedloom_core.spec.federation import Federation
from fedloom_core.spec.names import COORDINATOR


@dataclass(frozen=True)
class Member:
    name: str
    fingerprint: str | None  # None until it is pinned
    is_own: bool = False


def members(*, node: PathLike) -> list[Member]:
    """The folder's own member comes first."""
    own, federation = Credentials.load(Path(node)), Federation.load(Path(node))
    pins = own.pins()
    others = dict.fromkeys(n for n in (COORDINATOR, *federation.parties, *pins) if n != own.name)
    return [Member(own.name, own.fingerprint, True), *(Member(n, pins.get(n)) for n in others)]


def trust(fingerprints: Mapping[str, str], *, node: PathLike) -> None:
    """Pin members' keys, by name. In the coordinator's folder, this lets them in."""
    own = Credentials.load(Path(node))
    try:
        confirmed = {member_name(n): as_fingerprint(typed) for n, typed in fingerprints.items()}
    except ValueError as error:
        raise FedloomError(str(error)) from None
    if confirmed.get(own.name, own.fingerprint) != own.fingerprint:
        raise FedloomError(
            f"{node} is {own.name}'s own folder, and its fingerprint is {own.fingerprint}; "
            "find out where the other one came from"
        )
    pin(Path(node), confirmed)


def remove(name: str, *, node: PathLike) -> list[Path]:
    """Stop accepting a member. Returns the folders that were changed.

    In the coordinator's folder, this cuts its connections and fails its jobs. In the authority's,
    it ends its renewals, and acts on a coordinator's folder beside it too.
    """
    if name == COORDINATOR:
        raise FedloomError("a federation needs its coordinator; to replace its key, use `trust`")
    if (folder := Path(node)).joinpath(AUTHORITY_KEY_FILE).exists():
        beside = coordinator_beside(folder)
        changed = [folder] * _strike_off(folder, name)
        changed += [beside] if beside and _unpin(beside, name) else []
    else:
        changed = [folder] * _unpin(folder, name)
    if not changed:
        raise FedloomError(f"{node} has no member `{name}`; `fedloom members` lists them")
    return changed


def pin(folder: Path, confirmed: Mapping[str, str]) -> None:
    pins, federation = PinFile(folder), Federation.load(folder)
    pinned = {**pins(), **confirmed}
    newcomers = (name for name in confirmed if name != COORDINATOR)
    federation.with_parties([*federation.parties, *newcomers]).save(folder)
    pins.save(pinned)


def coordinator_beside(authority: Path) -> Path | None:
    """Where `init` put it, if it is still there."""
    folder = authority.resolve().parent / COORDINATOR
    if not (folder / CERTIFICATE_FILE).exists():
        return None
    trusted = Credentials.load(folder).authority.public_key()
    return folder if trusted == Authority.load(authority).key.public_key() else None


def _unpin(folder: Path, name: str) -> bool:
    own, federation = Credentials.load(folder), Federation.load(folder)
    if name == own.name:
        raise FedloomError(f"{folder} is {name}'s own; have the coordinator's operator remove it")
    if name not in (*(pins := own.pins()), *federation.parties):
        return False
    PinFile(folder).save({other: key for other, key in pins.items() if other != name})
    federation.with_parties(party for party in federation.parties if party != name).save(folder)
    return True


def _strike_off(folder: Path, name: str) -> bool:
    authority = Authority.load(folder)
    if authority.register.pop(name, None) is None:
        return False
    authority.save(folder)
    return True
