import nacl.bindings as sodium
from hypothesis import given
from hypothesis import strategies as st

from fedloom_core.crypto.curve import Blinder, elligator, hash_to_curve

P = 2**255 - 19


def is_on_curve(point):
    u = int.from_bytes(point, "little")
    return pow(u**3 + 486662 * u**2 + u, (P - 1) // 2, P) == 1


def times_cofactor(u):
    for _ in range(3):
        u = (u * u - 1) ** 2 * pow(4 * u * (u * u + 486662 * u + 1), -1, P) % P
    return u


@given(st.integers(2, 2**254))
def test_elligator_agrees_with_libsodium(r):
    """libsodium goes on to Edwards form and clears the cofactor."""
    edwards = sodium.crypto_core_ed25519_from_uniform(r.to_bytes(32, "little"))
    theirs = int.from_bytes(sodium.crypto_sign_ed25519_pk_to_curve25519(edwards), "little")
    assert times_cofactor(int.from_bytes(elligator(r), "little")) == theirs


def test_no_id_lands_on_the_twist():
    points = Blinder().blind(hash_to_curve(str(number)) for number in range(200))
    assert all(map(is_on_curve, points))


def test_blinding_commutes_and_each_scalar_is_new():
    a, b, points = Blinder(), Blinder(), [hash_to_curve("7"), hash_to_curve("007")]
    assert a.blind(b.blind(points)) == b.blind(a.blind(points))
    assert len({*points, *a.blind(points), *b.blind(points)}) == 6
