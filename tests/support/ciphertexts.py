"""The wire format of ciphertexts, written again from bodies.proto."""

from fedloom_protos.v1.bodies_pb2 import Ciphertexts


def as_integers(message, n):
    size, data = (n.bit_length() + 7) // 8, message.digits
    digits = [int.from_bytes(data[at : at + size], "little") for at in range(0, len(data), size)]
    return [low + high * n for low, high in zip(digits[::2], digits[1::2], strict=True)]


def as_message(ciphertexts, n):
    size = (n.bit_length() + 7) // 8
    digits = [digit.to_bytes(size, "little") for c in ciphertexts for digit in (c % n, c // n)]
    return Ciphertexts(digits=b"".join(digits))
