"""A member's key and certificate, and the authority that it trusts."""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from cryptography import x509
from cryptography.exceptions import InvalidSignature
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
from fedloom_core.store.files import write_private

_SIGNATURE = ec.ECDSA(hashes.SHA256())


def key_pem(key: ec.EllipticCurvePrivateKey) -> bytes:
    return key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())


def certificate_pem(certificate: x509.Certificate) -> bytes:
    return certificate.public_bytes(Encoding.PEM)


def _name_in(certificate: x509.Certificate) -> str:
    return str(certificate.subject.get_attributes_for_oid(NameOID.COMMON_NAME)[0].value)


@dataclass(frozen=True)
class Credentials:
    key: ec.EllipticCurvePrivateKey
    certificate: x509.Certificate
    authority: x509.Certificate

    @property
    def name(self) -> str:
        return _name_in(self.certificate)

    @classmethod
    def load(cls, folder: Path) -> "Credentials":
        try:
            key = load_pem_private_key((folder / "member.key").read_bytes(), None)
            certificate, authority = (
                x509.load_pem_x509_certificate((folder / name).read_bytes())
                for name in ("member.crt", "authority.crt")
            )
            if not isinstance(key, ec.EllipticCurvePrivateKey):
                raise ValueError("member.key is not an elliptic-curve key")
        except (OSError, ValueError) as error:
            raise FedloomError(
                f"{folder} holds no usable certificate; name a member's folder that "
                "`fedloom init` made, such as DIR/coordinator or DIR/bank",
                detail=str(error),
            ) from error
        return cls(key, certificate, authority)

    def save(self, folder: Path) -> None:
        write_private(folder / "member.key", key_pem(self.key))
        write_private(folder / "member.crt", certificate_pem(self.certificate))
        write_private(folder / "authority.crt", certificate_pem(self.authority))

    def sign(self, statement: bytes) -> bytes:
        return self.key.sign(statement, _SIGNATURE)

    def is_signed_by(self, name: str, der: bytes, statement: bytes, signature: bytes) -> bool:
        """Whether `der` is this federation's certificate for `name`, and its key signed."""
        try:
            certificate = x509.load_der_x509_certificate(der)
            certificate.verify_directly_issued_by(self.authority)
            key = certificate.public_key()
            if not isinstance(key, ec.EllipticCurvePublicKey):
                return False
            key.verify(signature, statement, _SIGNATURE)
        except (InvalidSignature, ValueError, TypeError):
            return False
        return _name_in(certificate) == name and datetime.now(UTC) < certificate.not_valid_after_utc
