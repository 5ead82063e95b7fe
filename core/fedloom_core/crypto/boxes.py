"""AES-256-GCM with a random nonce, for what is kept or carried by someone else."""

import secrets

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from fedloom_core.errors import FedloomError

_NONCE_BYTES = 12
OVERHEAD = _NONCE_BYTES + 16


def close(key: bytes, content: bytes) -> bytes:
    nonce = secrets.token_bytes(_NONCE_BYTES)
    return nonce + AESGCM(key).encrypt(nonce, content, None)


def open_(key: bytes, box: bytes) -> bytes:
    try:
        return AESGCM(key).decrypt(box[:_NONCE_BYTES], box[_NONCE_BYTES:], None)
    except InvalidTag:
        raise FedloomError(
            "something sealed by a party was altered; have the coordinator's operator look into it"
        ) from None
