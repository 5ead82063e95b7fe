"""The two files with which a member joins. Neither holds a secret.

member → authority   request:     its name and public key, signed with that key (PKCS #10)
authority → member   invitation:  its certificate, the authority's, and the federation's settings
"""

from dataclasses import dataclass
from pathlib import Path

import tomli_w
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding

from fedloom_core.errors import FedloomError
from fedloom_core.identity.credentials import UNSOUND, certificate_pem, name_in, subject
from fedloom_core.identity.pins import as_fingerprint
from fedloom_core.spec.federation import Federation
from fedloom_core.spec.names import COORDINATOR, party_name
from fedloom_core.spec.settings import read_toml
from fedloom_core.store.files import check_format, write_private

FORMAT = 1
_LARGEST_REQUEST = 1 << 16


def member_name(name: str) -> str:
    return name if name == COORDINATOR else party_name(name)


def write_request(path: Path, name: str, key: ec.EllipticCurvePrivateKey) -> None:
    request = x509.CertificateSigningRequestBuilder(subject(name)).sign(key, hashes.SHA256())
    write_private(path, request.public_bytes(Encoding.PEM))


def read_request(path: Path) -> tuple[str, ec.EllipticCurvePublicKey]:
    """Only the name and the key are taken from it, whatever else it asks for."""
    try:
        with path.open("rb") as file:
            request = x509.load_pem_x509_csr(file.read(_LARGEST_REQUEST))
        key = request.public_key()
        if not (isinstance(key, ec.EllipticCurvePublicKey) and isinstance(key.curve, ec.SECP256R1)):
            raise ValueError("its key is not on the curve P-256")
        if not request.is_signature_valid:
            raise ValueError("it is not signed by its own key")
        return member_name(name_in(request)), key
    except (OSError, *UNSOUND) as error:
        cure = "give the file that `fedloom join DIR --name NAME` wrote"
        raise FedloomError(f"{path} is not a request; {cure}", detail=str(error)) from error


@dataclass(frozen=True)
class Invitation:
    certificate: x509.Certificate
    authority: x509.Certificate
    federation: Federation
    fingerprints: dict[str, str]  # only the authority's word: they are not pins

    def save(self, path: Path) -> None:
        contents = {
            "format": FORMAT,
            "certificate": certificate_pem(self.certificate).decode(),
            "authority": certificate_pem(self.authority).decode(),
            "federation": self.federation.model_dump(exclude_none=True),
            "fingerprints": self.fingerprints,
        }
        write_private(path, tomli_w.dumps(contents, multiline_strings=True).encode())

    @classmethod
    def load(cls, path: Path) -> Invitation:
        try:
            stored = read_toml(path)
            check_format(stored["format"], FORMAT, str(path))
            certificate, authority = (
                x509.load_pem_x509_certificate(stored[part].encode())
                for part in ("certificate", "authority")
            )
            certificate.verify_directly_issued_by(authority)
            member_name(name_in(certificate))
            listed = {member_name(n): as_fingerprint(f) for n, f in stored["fingerprints"].items()}
            return cls(certificate, authority, Federation.parse(stored["federation"], ""), listed)
        except (FedloomError, KeyError, AttributeError, *UNSOUND) as error:
            cure = "give the file that `fedloom invite` or `fedloom renew` wrote"
            raise FedloomError(f"{path} is not an invitation; {cure}", detail=str(error)) from error
