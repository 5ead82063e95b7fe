import os

import nacl.bindings as sodium
import pytest
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from hypothesis import given
from hypothesis import strategies as st

from fedloom_core.crypto import multibuffer
from fedloom_core.crypto.curve import as_points, blind, elligator, hash_to_curve
from fedloom_core.errors import FedloomError

P = 2**255 - 19


@pytest.fixture(params=["libsodium", "intel"])
def library(request, monkeypatch):
    monkeypatch.setenv("FEDLOOM_X25519", request.param)
    if request.param == "intel" and not multibuffer.is_usable():
        pytest.skip("needs Intel's library, and AVX-512 IFMA")


def is_on_curve(point):
    u = int.from_bytes(point, "little")
    return pow(u**3 + 486662 * u**2 + u, (P - 1) // 2, P) == 1


def times_cofactor(u):
    for _ in range(3):
        u = (u * u - 1) ** 2 * pow(4 * u * (u * u + 486662 * u + 1), -1, P) % P
    return u


def points(count):
    return as_points(hash_to_curve(*map(str, range(count))))


@given(st.lists(st.integers(2, 2**254), max_size=4))
def test_elligator_agrees_with_libsodium(numbers):
    """libsodium goes on to Edwards form and clears the cofactor."""
    for r, ours in zip(numbers, as_points(elligator(numbers)), strict=True):
        edwards = sodium.crypto_core_ed25519_from_uniform(r.to_bytes(32, "little"))
        theirs = int.from_bytes(sodium.crypto_sign_ed25519_pk_to_curve25519(edwards), "little")
        assert times_cofactor(int.from_bytes(ours, "little")) == theirs


def test_no_id_lands_on_the_twist():
    assert all(map(is_on_curve, blind(os.urandom(32), points(200))))


@pytest.mark.parametrize("count", [0, 1, 7, 8, 9, 100])
def test_blinding_agrees_with_openssl(library, count):
    scalar = b"\0" + os.urandom(31)
    multiply = X25519PrivateKey.from_private_bytes(scalar).exchange
    theirs = [multiply(X25519PublicKey.from_public_bytes(u.tobytes())) for u in points(count)]
    assert blind(scalar, points(count)).tobytes() == b"".join(theirs)


def test_a_point_of_small_order_is_refused(library):
    with pytest.raises(FedloomError, match="a point that no id gives"):
        blind(os.urandom(32), as_points(hash_to_curve("7", "007") + bytes(32)))
