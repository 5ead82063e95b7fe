"""The certificate authority of one federation. Keys are P-256, since gRPC refuses Ed25519."""

from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from fedloom_core.identity.credentials import Credentials
from fedloom_core.spec.names import COORDINATOR

_LIFETIME = timedelta(days=5 * 365)
_CLOCK_SKEW = timedelta(days=1)
_AUTHORITY = "fedloom authority"  # with a space, so that no party can have this name


class Authority:
    def __init__(self) -> None:
        self.key = ec.generate_private_key(ec.SECP256R1())
        builder = _certificate(_AUTHORITY, self.key, is_authority=True)
        self.certificate = builder.sign(self.key, hashes.SHA256())

    def issue(self, name: str) -> Credentials:
        """Only the coordinator's certificate can serve, so no party can pose as it."""
        key = ec.generate_private_key(ec.SECP256R1())
        builder = _certificate(name, key, is_authority=False)
        uses = [ExtendedKeyUsageOID.CLIENT_AUTH]
        if name == COORDINATOR:
            uses.append(ExtendedKeyUsageOID.SERVER_AUTH)
            alternative = x509.SubjectAlternativeName([x509.DNSName(COORDINATOR)])
            builder = builder.add_extension(alternative, critical=False)
        builder = builder.add_extension(x509.ExtendedKeyUsage(uses), critical=False)
        return Credentials(key, builder.sign(self.key, hashes.SHA256()), self.certificate)


def _certificate(
    name: str, key: ec.EllipticCurvePrivateKey, is_authority: bool
) -> x509.CertificateBuilder:
    now = datetime.now(UTC)
    constraints = x509.BasicConstraints(ca=is_authority, path_length=0 if is_authority else None)
    return x509.CertificateBuilder(
        issuer_name=x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, _AUTHORITY)]),
        subject_name=x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)]),
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
        not_valid_before=now - _CLOCK_SKEW,
        not_valid_after=now + _LIFETIME,
    ).add_extension(constraints, critical=True)
