"""The certificate authority of one federation. No daemon ever has its key."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.asymmetric.types import CertificatePublicKeyTypes
from cryptography.x509.oid import ExtendedKeyUsageOID

from fedloom_core.errors import FedloomError
from fedloom_core.identity.credentials import (
    AUTHORITY_FILE,
    UNSOUND,
    Credentials,
    certificate_pem,
    key_pem,
    name_in,
    new_key,
    read_key,
    subject,
)
from fedloom_core.identity.pins import fingerprint
from fedloom_core.spec.names import COORDINATOR
from fedloom_core.store.files import write_private

LIFETIME = timedelta(days=5 * 365)
AUTHORITY_KEY_FILE = "authority.key"
_REGISTER_FILE = "members.pem"
_CLOCK_SKEW = timedelta(days=1)
_AUTHORITY = "fedloom authority"  # with a space, so that no party can have this name


class Authority:
    """It signs its own certificate afresh each time, so that a renewal extends that as well.

    Key and name stay, so a member with an earlier one still accepts what is signed now.
    """

    def __init__(self, key: ec.EllipticCurvePrivateKey | None = None) -> None:
        self.key = key or new_key()
        builder = _certificate(_AUTHORITY, self.key.public_key(), datetime.now(UTC), True)
        self.certificate = builder.sign(self.key, hashes.SHA256())
        self.register: dict[str, x509.Certificate] = {}  # each member's latest
        self._keys: dict[str, ec.EllipticCurvePrivateKey] = {}
        self._pins: dict[str, str] = {}

    @classmethod
    def load(cls, folder: Path) -> Authority:
        try:
            authority = cls(read_key(folder / AUTHORITY_KEY_FILE))
            listed = x509.load_pem_x509_certificates((folder / _REGISTER_FILE).read_bytes())
            authority.register = {name_in(certificate): certificate for certificate in listed}
        except (OSError, *UNSOUND) as error:
            cure = "name the folder DIR/authority that `fedloom init` made"
            raise FedloomError(f"{folder} holds no authority; {cure}", detail=str(error)) from error
        return authority

    def save(self, folder: Path) -> None:
        write_private(folder / AUTHORITY_KEY_FILE, key_pem(self.key))
        write_private(folder / AUTHORITY_FILE, certificate_pem(self.certificate))
        listed = b"".join(map(certificate_pem, self.register.values()))
        write_private(folder / _REGISTER_FILE, listed)

    def issue(self, name: str) -> Credentials:
        """For members that are all made in one place, and so pin one another."""
        if name not in self._keys:
            self._keys[name] = new_key()
        key = self._keys[name]
        certificate = self.certify(name, key.public_key())
        self._pins[name] = fingerprint(key.public_key())
        return Credentials(key, certificate, self.certificate, lambda: self._pins)

    def certify(
        self, name: str, key: CertificatePublicKeyTypes, start: datetime | None = None
    ) -> x509.Certificate:
        """Only the coordinator's certificate can serve, so no party can pose as it."""
        builder = _certificate(name, key, start or datetime.now(UTC), is_authority=False)
        uses = [ExtendedKeyUsageOID.CLIENT_AUTH]
        if name == COORDINATOR:
            uses.append(ExtendedKeyUsageOID.SERVER_AUTH)
            alternative = x509.SubjectAlternativeName([x509.DNSName(COORDINATOR)])
            builder = builder.add_extension(alternative, critical=False)
        builder = builder.add_extension(x509.ExtendedKeyUsage(uses), critical=False)
        self.register[name] = builder.sign(self.key, hashes.SHA256())
        return self.register[name]


def _certificate(
    name: str, key: CertificatePublicKeyTypes, start: datetime, is_authority: bool
) -> x509.CertificateBuilder:
    constraints = x509.BasicConstraints(ca=is_authority, path_length=0 if is_authority else None)
    return x509.CertificateBuilder(
        issuer_name=subject(_AUTHORITY),
        subject_name=subject(name),
        public_key=key,
        serial_number=x509.random_serial_number(),
        not_valid_before=start - _CLOCK_SKEW,
        not_valid_after=start + LIFETIME,
    ).add_extension(constraints, critical=True)
