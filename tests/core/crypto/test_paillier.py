"""Our Paillier against phe."""

import functools
import math

import gmpy2
import numpy as np
import phe
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fedloom_core.crypto.encryptor import Encryptor
from fedloom_core.crypto.paillier import PrivateKey, PublicKey
from fedloom_core.errors import FedloomError
from support.ciphertexts import as_integers, as_message

int64s = st.integers(-(2**63), 2**63 - 1)


@functools.cache
def keys(bits):
    """Ours, phe's own objects for the same primes, and both of our encryptors."""
    key = PrivateKey.generate(bits)
    oracle = phe.PaillierPrivateKey(phe.PaillierPublicKey(key.public_key.n), key.p, key.q)
    return key, oracle, Encryptor(key, 50), Encryptor(key.public_key, 50)


def opened_by_phe(oracle, message):
    return [oracle.raw_decrypt(c) for c in as_integers(message, oracle.public_key.n)]


@pytest.mark.parametrize("bits", [2048, 3072])
def test_keys_have_the_form_that_short_randomisers_need(bits):
    key = keys(bits)[0]
    assert key.public_key.n.bit_length() == bits
    assert (key.p % 4, key.q % 4, math.gcd(key.p - 1, key.q - 1)) == (3, 3, 2)
    assert [gmpy2.legendre(key.public_key.h_to_n, prime) for prime in (key.p, key.q)] == [-1, -1]


@pytest.mark.parametrize("bits", [2048, 3072])
@settings(max_examples=5)
@given(drawn=st.lists(st.integers(-(2**4000), 2**4000), max_size=3))
def test_phe_decrypts_ours_and_we_decrypt_its(bits, drawn):
    key, oracle, own, public = keys(bits)
    n = key.public_key.n
    plaintexts = [*drawn, 0, -1, n - 1]
    expected = [m % n for m in plaintexts]
    assert opened_by_phe(oracle, own.encrypt(plaintexts)) == expected
    assert opened_by_phe(oracle, public.encrypt(plaintexts)) == expected
    assert key.open(as_message([oracle.public_key.raw_encrypt(m) for m in expected], n)) == expected


@settings(max_examples=10)
@given(st.lists(st.tuples(int64s, int64s, int64s, st.integers(-1, 0)), min_size=1, max_size=12))
def test_sums_and_dot_products(rows):
    key, oracle, own, public = keys(2048)
    read, (a, b, *_) = key.public_key.read, zip(*rows, strict=True)
    total = read(public.encrypt(b, onto=read(own.encrypt(a)))) + read(own.encrypt(a))
    factors = np.array([row[2:] for row in rows], np.int64)
    got = opened_by_phe(oracle, total.dot(factors).rerandomised(plus=[5, -5]))
    expected = [sum((2 * r[0] + r[1]) * r[k] for r in rows) + plus for k, plus in ((2, 5), (3, -5))]
    assert [key.public_key.centre(m) for m in got] == expected


def test_the_owners_randomiser_is_the_public_one():
    """Working modulo p² and q² must use one α for both, or it is another scheme."""
    key, _, own, public = keys(2048)
    ring, width = key.public_key.ring, own._built()[0].width
    alphas = np.random.default_rng(0).integers(0, 2**width, (3, own._built()[0].windows), "u2")
    exponents = [sum(d << width * k for k, d in enumerate(row)) for row in alphas.tolist()]
    expected = [pow(key.public_key.h_to_n, e, ring.n**2) for e in exponents]
    assert ring.to_ints(own._randomisers(alphas)) == expected
    assert ring.to_ints(public._randomisers(alphas)) == expected
    assert width * own._built()[0].windows >= 1024


def test_equal_plaintexts_never_give_equal_ciphertexts():
    key, _, own, public = keys(2048)
    first = own.encrypt([7] * 40)
    again = key.public_key.read(first)[:4].rerandomised()
    messages = [first, again, own.encrypt([7] * 40), public.encrypt([7] * 40)]
    sent = [c for message in messages for c in as_integers(message, key.public_key.n)]
    assert len(set(sent)) == len(sent) == 124


def test_a_short_key_is_refused():
    with pytest.raises(FedloomError, match="1024 bits"):
        PublicKey(2**1023 + 1, 2)


def test_ciphertexts_under_different_keys_do_not_add():
    a, b = (keys(bits)[0].public_key.read(keys(bits)[2].encrypt([1])) for bits in (2048, 3072))
    with pytest.raises(ValueError, match="different keys"):
        a + b
