"""A member's key and certificate, the authority that it trusts, and the keys that it has pinned."""

from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    load_pem_private_key,
)
from cryptography.x509.oid import NameOID

from fedloom_core.errors import FedloomError
from fedloom_core.identity.pins import PinFile, Pins, Unconfirmed, fingerprint
from fedloom_core.store.files import write_private

KEY_FILE, CERTIFICATE_FILE, AUTHORITY_FILE = "member.key", "member.crt", "authority.crt"
# All that `cryptography` raises for a certificate that is forged or malformed.
UNSOUND = (InvalidSignature, UnsupportedAlgorithm, x509.InvalidVersion, ValueError, TypeError)
_SIGNATURE = ec.ECDSA(hashes.SHA256())


def new_key() -> ec.EllipticCurvePrivateKey:
    """P-256, since gRPC refuses Ed25519."""
    return ec.generate_private_key(ec.SECP256R1())


def read_key(path: Path) -> ec.EllipticCurvePrivateKey:
    key = load_pem_private_key(path.read_bytes(), None)
    if not isinstance(key, ec.EllipticCurvePrivateKey):
        raise ValueError(f"{path.name} is not an elliptic-curve key")
    return key


def key_pem(key: ec.EllipticCurvePrivateKey) -> bytes:
    return key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())


def certificate_pem(certificate: x509.Certificate) -> bytes:
    return certificate.public_bytes(Encoding.PEM)


def subject(name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)])


def name_in(paper: x509.Certificate | x509.CertificateSigningRequest) -> str:
    (name,) = paper.subject.get_attributes_for_oid(NameOID.COMMON_NAME)
    return str(name.value)


@dataclass(frozen=True)
class Credentials:
    key: ec.EllipticCurvePrivateKey
    certificate: x509.Certificate
    authority: x509.Certificate
    pins: Pins = dict  # no one

    @cached_property
    def name(self) -> str:
        return name_in(self.certificate)

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self.key.public_key())

    @property
    def expires(self) -> datetime:
        return min(self.certificate.not_valid_after_utc, self.authority.not_valid_after_utc)

    @classmethod
    def load(cls, folder: Path) -> Credentials:
        try:
            key = read_key(folder / KEY_FILE)
            certificate, authority = (
                x509.load_pem_x509_certificate((folder / name).read_bytes())
                for name in (CERTIFICATE_FILE, AUTHORITY_FILE)
            )
            if certificate.public_key() != key.public_key():
                raise ValueError(f"{CERTIFICATE_FILE} is not for the key in {KEY_FILE}")
        except (OSError, *UNSOUND) as error:
            raise FedloomError(
                f"{folder} holds no usable certificate; name a member's folder that "
                "`fedloom init` or `fedloom join` made, such as DIR/coordinator or DIR/bank",
                detail=str(error),
            ) from error
        return cls(key, certificate, authority, PinFile(folder))

    def save(self, folder: Path) -> None:
        write_private(folder / KEY_FILE, key_pem(self.key))
        PinFile(folder).save(self.pins())
        write_private(folder / AUTHORITY_FILE, certificate_pem(self.authority))
        write_private(folder / CERTIFICATE_FILE, certificate_pem(self.certificate))

    def sign(self, statement: bytes) -> bytes:
        return self.key.sign(statement, _SIGNATURE)

    def is_signed_by(self, name: str, der: bytes, statement: bytes, signature: bytes) -> bool:
        """Whether `der` is this federation's certificate for `name`, and its key signed.

        If all that holds of a key that is not pinned, it raises `Unconfirmed`.
        """
        try:
            certificate = x509.load_der_x509_certificate(der)
            certificate.verify_directly_issued_by(self.authority)
            key = certificate.public_key()
            if not isinstance(key, ec.EllipticCurvePublicKey) or name_in(certificate) != name:
                return False
            key.verify(signature, statement, _SIGNATURE)
        except UNSOUND:
            return False
        self.check_pinned(name, fingerprint(key))
        return datetime.now(UTC) < certificate.not_valid_after_utc

    def check_pinned(self, name: str, offered: str) -> None:
        pinned = self.fingerprint if name == self.name else self.pins().get(name)
        if offered != pinned:
            raise Unconfirmed(name, by=self.name, changed=pinned is not None)
