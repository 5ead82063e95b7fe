"""The keys that a member has confirmed as its partners'.

A certificate shows only that the authority's holder vouches for a key. A pin is the member's own
word, and nothing that arrives over the network changes it. It is on the key, not on the
certificate, so it outlasts a renewal.
"""

import hashlib
import re
from collections.abc import Callable, Mapping
from pathlib import Path

import tomli_w
from cryptography.hazmat.primitives.asymmetric.types import CertificatePublicKeyTypes
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from fedloom_core.errors import FedloomError, Setback
from fedloom_core.spec.settings import read_toml
from fedloom_core.store.files import check_format, write_private

FORMAT = 1
_FILE = "pins.toml"
_DIGITS = 32  # 128 bits: a forger needs a second preimage, and a person can read it aloud

# Fingerprints by name, as they are now. It returns the same object for as long as they stand.
Pins = Callable[[], Mapping[str, str]]


def fingerprint(key: CertificatePublicKeyTypes) -> str:
    encoded = key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
    return as_fingerprint(hashlib.sha256(encoded).hexdigest()[:_DIGITS])


def as_fingerprint(typed: str) -> str:
    digits = re.sub(r"[\s:-]", "", typed.lower())
    if not re.fullmatch(f"[0-9a-f]{{{_DIGITS}}}", digits):
        raise ValueError(
            f"`{typed}` is not a fingerprint; give the {_DIGITS} digits from `fedloom members`"
        )
    return "-".join(re.findall("....", digits))


class Unconfirmed(Setback):
    """The offered fingerprint is left out on purpose: to paste it would confirm nothing."""

    def __init__(self, name: str, by: str, changed: bool) -> None:
        cause = "is not the one that {} has pinned" if changed else "is not pinned by {}"
        super().__init__(
            f"{name}'s key {cause.format(by)}; {by}'s operator should get the fingerprint from "
            f"{name}'s in person (`fedloom members` shows it), "
            f"then run `fedloom trust {name}=FINGERPRINT --as DIR`"
        )


class PinFile:
    """A folder's `Pins`. The file is read again when it changes, so no daemon needs a restart."""

    def __init__(self, folder: Path) -> None:
        self._path = folder.resolve() / _FILE
        self._pins: Mapping[str, str] = {}
        self._stamp: tuple[int, ...] = ()

    def __call__(self) -> Mapping[str, str]:
        try:
            status = self._path.stat()
        except FileNotFoundError:
            return {}
        stamp = (status.st_ino, status.st_mtime_ns, status.st_size)
        if stamp != self._stamp:
            self._pins, self._stamp = self._read(), stamp
        return self._pins

    def save(self, pins: Mapping[str, str]) -> None:
        write_private(self._path, tomli_w.dumps({"format": FORMAT, "pins": dict(pins)}).encode())

    def _read(self) -> dict[str, str]:
        try:
            stored = read_toml(self._path)
            check_format(stored["format"], FORMAT, _FILE)
            return {name: as_fingerprint(pin) for name, pin in stored["pins"].items()}
        except (FedloomError, KeyError, TypeError, AttributeError, ValueError) as error:
            cure = "its owner must correct it, or remove it and run `fedloom trust` again"
            raise Setback(f"its {_FILE} cannot be read; {cure}", detail=str(error)) from error
