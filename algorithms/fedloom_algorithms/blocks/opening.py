"""Having the key's owner decrypt a value under a mask that is uniform modulo n."""

from collections.abc import Sequence

from fedloom_core.crypto.paillier import PrivateKey, PublicKey
from fedloom_core.link.bodies import from_big_integers, to_big_integers
from fedloom_protos.v1.bodies_pb2 import BigIntegers, Ciphertexts


def opened(key: PrivateKey, masked: Ciphertexts, plus: Sequence[int] | None = None) -> BigIntegers:
    values, public = key.open(masked), key.public_key
    if plus is not None:
        values = [(value + term) % public.n for value, term in zip(values, plus, strict=True)]
    return to_big_integers(values, public.ring.digit_bytes)


def unmask(key: PublicKey, message: BigIntegers, masks: Sequence[int]) -> list[int]:
    return [key.centre(v - mask) for v, mask in zip(from_big_integers(message), masks, strict=True)]
