"""End-to-end keys for one attempt, which the relay cannot learn or replace.

    each member    sends its certificate, X = x·G, and a signature on (attempt, name, X)
    each pair      s = x·Y;  key(a → b) = HKDF(s, attempt, "seal a b");  seed = HKDF(s, "seed")
    each chunk     AES-256-GCM, with a counting nonce and the header as associated data

`attempt` is a hash of the job's id, text and submitter and the attempt's number, so members who
were shown different jobs cannot agree on a key. A signature counts only if its key is pinned,
so the authority cannot put in a key of its own either.
"""

import hashlib
import itertools
import json
from collections.abc import Sequence

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.serialization import Encoding

from fedloom_core.crypto import boxes
from fedloom_core.crypto.seeds import derive
from fedloom_core.errors import FedloomError
from fedloom_core.identity.credentials import Credentials
from fedloom_core.link.decoding import Malformed
from fedloom_protos.v1.bodies_pb2 import Hello
from fedloom_protos.v1.jobs_pb2 import JobStatus
from fedloom_protos.v1.relay_pb2 import Envelope, Header


class Seal:
    """What two members share."""

    def __init__(self, secret: bytes, attempt: bytes, me: str, peer: str) -> None:
        self.seed = derive(secret, "seed", attempt)
        self._outward = AESGCM(derive(secret, f"seal {me} {peer}", attempt))
        self._inward = AESGCM(derive(secret, f"seal {peer} {me}", attempt))
        self._sent, self._opened = itertools.count(), itertools.count()

    def close(self, header: Header, chunk: bytes | memoryview) -> Envelope:
        return Envelope(header=header, chunk=self.close_at(next(self._sent), chunk, _bound(header)))

    def open(self, envelope: Envelope) -> bytes:
        header = envelope.header
        return self.open_at(next(self._opened), envelope.chunk, header.sender, _bound(header))

    def close_at(self, number: int, content: bytes | memoryview, bound: bytes = b"") -> bytes:
        """For a caller that does its own counting. It must never close two with one number."""
        return self._outward.encrypt(number.to_bytes(12), content, bound)

    def open_at(self, number: int, sealed: bytes, sender: str, bound: bytes = b"") -> bytes:
        try:
            return self._inward.decrypt(number.to_bytes(12), sealed, bound)
        except InvalidTag:
            raise FedloomError(
                f"a message from {sender} was altered, replayed or reordered "
                "on its way; have the coordinator's operator look into it"
            ) from None


class Post:
    """For boxes between two parties that speak only to the coordinator, which carries them."""

    def __init__(self, seed: bytes, me: str, peer: str) -> None:
        self._outward = derive(seed, f"box {me} {peer}")
        self._inward = derive(seed, f"box {peer} {me}")

    def close(self, content: bytes) -> bytes:
        return boxes.close(self._outward, content)

    def open(self, box: bytes) -> bytes:
        return boxes.open_(self._inward, box)


class Handshake:
    def __init__(self, credentials: Credentials, occasion: JobStatus | list[str]) -> None:
        self._credentials, described = credentials, _described(occasion)
        self._attempt = hashlib.sha256(json.dumps(described).encode()).digest()
        self._key = X25519PrivateKey.generate()

    def hello(self) -> Hello:
        public = self._key.public_key().public_bytes_raw()
        return Hello(
            certificate=self._credentials.certificate.public_bytes(Encoding.DER),
            exchange_key=public,
            signature=self._credentials.sign(self._statement(self._credentials.name, public)),
        )

    def accept(self, peer: str, hello: Hello) -> Seal:
        statement = self._statement(peer, hello.exchange_key)
        if not self._credentials.is_signed_by(peer, hello.certificate, statement, hello.signature):
            raise FedloomError(
                f"the key offered in {peer}'s name is not signed by {peer} for this job; "
                "have both run `fedloom doctor DIR`"
            )
        try:
            secret = self._key.exchange(X25519PublicKey.from_public_bytes(hello.exchange_key))
        except ValueError:  # a wrong length, or a point of small order
            raise Malformed("a key", peer) from None
        return Seal(secret, self._attempt, self._credentials.name, peer)

    def _statement(self, name: str, exchange_key: bytes) -> bytes:
        return self._attempt + json.dumps([name, exchange_key.hex()]).encode()


def _described(of: JobStatus | list[str]) -> Sequence[str | int]:
    if isinstance(of, list):
        return of
    return ["fedloom attempt", of.id, of.attempt, of.submitter, of.spec]


def _bound(h: Header) -> bytes:
    """Protobuf's own encoding is not canonical, so the fields are spelt out."""
    fields = [h.job, h.attempt, h.scope, h.step, h.sender, h.receiver, h.chunk, h.last, h.life]
    return json.dumps(fields).encode()
