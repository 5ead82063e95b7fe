"""`join`, `invite` and `renew`: certificates for keys that never leave their members."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric import ec

from fedloom.founding import furnish
from fedloom.inputs import PathLike
from fedloom.trusting import coordinator_beside, pin
from fedloom_core.errors import FedloomError
from fedloom_core.identity.authority import AUTHORITY_KEY_FILE, Authority
from fedloom_core.identity.credentials import (
    CERTIFICATE_FILE,
    KEY_FILE,
    UNSOUND,
    Credentials,
    key_pem,
    name_in,
    new_key,
    read_key,
)
from fedloom_core.identity.papers import Invitation, member_name, read_request, write_request
from fedloom_core.identity.pins import PinFile, fingerprint
from fedloom_core.spec.federation import Federation
from fedloom_core.spec.names import COORDINATOR
from fedloom_core.store.files import write_private


@dataclass(frozen=True)
class Enrolment:
    """Where a member stands after a step."""

    name: str
    fingerprint: str
    to_send: Path | None = None  # the request or the invitation
    admitted: bool = False  # `invite` has also let it in at the coordinator's folder


def join(
    folder: PathLike,
    invitation: PathLike | None = None,
    *,
    name: str | None = None,
    trust_invitation: bool = False,
) -> Enrolment:
    """With a `name`, make a key and a request. With the `invitation` that answers it, finish.

    `trust_invitation` pins the members that the invitation lists, on the authority's word.
    """
    if (Path(folder) / AUTHORITY_KEY_FILE).exists():
        raise FedloomError(f"{folder} holds the authority's key; give a member a folder of its own")
    if name is not None and invitation is None:
        return _ask(Path(folder), name)
    if name is None and invitation is not None:
        return _accept(Path(folder), Invitation.load(Path(invitation)), trust_invitation)
    raise FedloomError("give either --name NAME, to start, or the invitation's file, to finish")


def invite(
    authority: PathLike, request: PathLike, *, replace: bool = False, out: PathLike = "."
) -> Enrolment:
    """Sign a request. `replace` allows a new key for a name that has one."""
    signer, (name, key) = Authority.load(folder := Path(authority)), read_request(Path(request))
    earlier = signer.register.get(name)
    is_new = earlier is None or earlier.public_key() != key
    if earlier and is_new and not replace:
        raise FedloomError(
            f"{name} already has another key; if its operator confirms that the new fingerprint "
            f"is {fingerprint(key)}, run this again with --replace"
        )
    signer.certify(name, key)
    sent = _write_invitation(signer, folder, name, Path(out))
    signer.save(folder)
    if coordinator := coordinator_beside(folder) if is_new and name != COORDINATOR else None:
        pin(coordinator, {name: fingerprint(key)})
    return Enrolment(name, fingerprint(key), sent, admitted=coordinator is not None)


def renew(authority: PathLike, names: Sequence[str] = (), *, out: PathLike = ".") -> list[Path]:
    """New invitations for the keys that members have, so that all pins stand. By default, all."""
    signer = Authority.load(folder := Path(authority))
    for stranger in (name for name in names if name not in signer.register):
        cure = f"its members are {', '.join(signer.register)}"
        raise FedloomError(f"{stranger} has no certificate from this authority; {cure}")
    chosen = list(names or signer.register)
    for name in chosen:
        signer.certify(name, signer.register[name].public_key())
    signer.save(folder)
    return [_write_invitation(signer, folder, name, Path(out)) for name in chosen]


def _ask(folder: Path, name: str) -> Enrolment:
    try:
        request = folder / f"{member_name(name)}.request"
    except ValueError as error:
        raise FedloomError(str(error)) from None
    if (folder / CERTIFICATE_FILE).exists():
        raise FedloomError(f"{folder} is a member's already; for a new key, choose another folder")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not (folder / KEY_FILE).exists():  # a request that was already sent stays good
        write_private(folder / KEY_FILE, key_pem(new_key()))
    write_request(request, name, key := _own_key(folder))
    return Enrolment(name, fingerprint(key.public_key()), request)


def _accept(folder: Path, invitation: Invitation, trust_invitation: bool) -> Enrolment:
    key, name = _own_key(folder), name_in(invitation.certificate)
    if invitation.certificate.public_key() != key.public_key():
        cure = "use the folder that made its request"
        raise FedloomError(f"this invitation is for {name}, with a key not in {folder}; {cure}")
    if (folder / CERTIFICATE_FILE).exists():
        _check_renewal(Credentials.load(folder), invitation)  # its settings stay its own
    else:
        furnish(folder, name, invitation.federation)
    own, pins = fingerprint(key.public_key()), PinFile(folder)()
    Credentials(
        key, invitation.certificate, invitation.authority, lambda: {**pins, name: own}
    ).save(folder)
    if trust_invitation:  # it adds pins, and never changes one
        pin(folder, {n: f for n, f in invitation.fingerprints.items() if n not in (name, *pins)})
    (folder / f"{name}.request").unlink(missing_ok=True)
    return Enrolment(name, own)


def _check_renewal(held: Credentials, invitation: Invitation) -> None:
    is_same_authority = held.authority.public_key() == invitation.authority.public_key()
    if not is_same_authority or name_in(invitation.certificate) != held.name:
        raise FedloomError(
            f"this invitation is from another federation, or for another name than {held.name}; "
            "join it with a new folder"
        )


def _own_key(folder: Path) -> ec.EllipticCurvePrivateKey:
    try:
        return read_key(folder / KEY_FILE)
    except (OSError, *UNSOUND) as error:
        cure = f"start with `fedloom join {folder} --name NAME`"
        raise FedloomError(f"{folder} holds no usable key; {cure}", detail=str(error)) from error


def _write_invitation(signer: Authority, folder: Path, name: str, out: Path) -> Path:
    listed = {member: fingerprint(held.public_key()) for member, held in signer.register.items()}
    federation = Federation.load(folder).with_parties(n for n in listed if n != COORDINATOR)
    invitation = Invitation(signer.register[name], signer.certificate, federation, listed)
    invitation.save(path := out / f"{name}.invitation")
    return path
