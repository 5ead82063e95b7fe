"""The vector kernel against Python's integers, at both limb widths."""

import functools
import math
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fedloom_core.crypto.kernel import batches
from fedloom_core.crypto.kernel.buckets import power_products
from fedloom_core.crypto.kernel.fixed_base import FixedBase
from fedloom_core.crypto.kernel.ring import Ring
from fedloom_core.errors import FedloomError

limb_widths = pytest.mark.parametrize("limb_bits", [27, 52])
key_sizes = pytest.mark.parametrize("bits", [1024, 2048, 3072, 4096])


@functools.cache
def ring_of(bits, limb_bits, shape="random"):
    n = {
        "random": random.Random(bits).getrandbits(bits) | 1 << bits - 1 | 1,
        "all ones": 2**bits - 1,
        "nearly all zeros": 2 ** (bits - 1) + 1,
    }[shape]
    return Ring(n, limb_bits)


def edges(n):
    powers = [2**k - less for k in (27, 52, 64, n.bit_length()) for less in (0, 1)]
    return [0, 1, 2, n - 1, n, n + 1, n * n - n, n * n - n - 1, n * n - 1, *powers]


def numbers(n):
    return st.lists(st.sampled_from(edges(n)) | st.integers(0, n * n - 1), min_size=1, max_size=19)


def some(ring, count, seed=0):
    rng = random.Random(seed)
    drawn = (rng.randrange(ring.n**2) for _ in iter(int, 1))
    units = (x for x in drawn if math.gcd(x, ring.n) == 1)
    return [next(units) for _ in range(count)]


@limb_widths
@key_sizes
@pytest.mark.parametrize("shape", ["random", "all ones", "nearly all zeros"])
def test_every_pair_of_edge_values_multiplies_exactly(bits, limb_bits, shape):
    ring = ring_of(bits, limb_bits, shape)
    a, b = zip(*[(x, y) for x in edges(ring.n) for y in edges(ring.n)], strict=True)
    product = ring.multiply(ring.from_ints(a), ring.from_ints(b))
    assert ring.to_ints(product) == [x * y % ring.n**2 for x, y in zip(a, b, strict=True)]


@limb_widths
@pytest.mark.parametrize("bits", [2048, 3072])
@settings(max_examples=15)
@given(st.data())
def test_unreduced_results_can_be_used_again(bits, limb_bits, data):
    ring = ring_of(bits, limb_bits)
    xs = data.draw(numbers(ring.n))
    exponent = data.draw(st.integers(0, 2**70))
    x = ring.from_ints(xs)
    total = ring.add(ring.power(x, exponent), ring.multiply(x, x[:1]), x)
    square = ring.n**2
    assert ring.to_ints(total) == [(pow(v, exponent, square) + v * xs[0] + v) % square for v in xs]


@limb_widths
@settings(max_examples=10)
@given(sizes=st.lists(st.sampled_from([0, 1, 2, 7, 300]), min_size=1, max_size=12))
def test_groups_of_any_length_multiply(limb_bits, sizes):
    ring = ring_of(1024, limb_bits)
    xs, bounds = some(ring, 20), np.cumsum([0, *sizes])
    members = np.random.default_rng(0).integers(0, 20, bounds[-1])
    expected = [
        functools.reduce(lambda p, m: p * xs[m] % ring.n**2, group, 1)
        for group in np.split(members, bounds[1:-1])
    ]
    assert ring.to_ints(ring.products(ring.from_ints(xs), members, bounds)) == expected


@limb_widths
@pytest.mark.parametrize("rows", [1, 9, 200])
@pytest.mark.parametrize(("bits", "signed"), [(1, False), (16, True), (37, True), (80, False)])
def test_products_of_powers(limb_bits, rows, bits, signed):
    ring, rng = ring_of(1024, limb_bits), random.Random(rows)
    low = -(2 ** (bits - 1)) if signed else 0
    xs = some(ring, rows)
    exponents = [[low, low + 2**bits - 1, 0, low + rng.getrandbits(bits)] for _ in xs]
    words = np.array(
        [[[e >> k & 0xFFFF for k in range(0, bits, 16)] for e in row] for row in exponents], "<u2"
    )
    expected = [1] * 4
    for x, row in zip(xs, exponents, strict=True):
        expected = [
            p * pow(x, e, ring.n**2) % ring.n**2 for p, e in zip(expected, row, strict=True)
        ]
    assert ring.to_ints(power_products(ring, ring.from_ints(xs), words, bits, signed)) == expected


@limb_widths
@pytest.mark.parametrize("width", [1, 5])
def test_fixed_base_powers(limb_bits, width):
    ring = ring_of(2048, limb_bits)
    (base,) = some(ring, 1)
    table = FixedBase(ring, base, 100, width)
    digits = np.random.default_rng(0).integers(0, 2**width, (11, table.windows), "u2")
    exponents = [sum(d << width * k for k, d in enumerate(row)) for row in digits.tolist()]
    assert ring.to_ints(table.powers(digits)) == [pow(base, e, ring.n**2) for e in exponents]


def test_work_split_between_threads_stays_in_order():
    ring = ring_of(1024, 27)
    xs = list(range(2, 20_003))
    x = ring.from_ints(xs)
    assert ring.to_ints(ring.multiply(x, x)) == [v * v for v in xs]


def test_a_row_that_is_not_there_is_never_read():
    ring = ring_of(1024, 27)
    with pytest.raises(IndexError):
        ring.products(ring.ones(3), np.array([3]), np.array([0, 1]))


def test_an_entry_that_is_not_there_is_never_read():
    table = FixedBase(ring_of(1024, 27), 2, 6, 3)
    with pytest.raises(IndexError):
        table.powers(np.array([[0, 8]], np.uint16))


@limb_widths
@pytest.mark.parametrize("bits", [1025, 1031])
def test_digits_that_do_not_fill_their_words(limb_bits, bits):
    ring = ring_of(bits, limb_bits)
    xs = [*edges(ring.n), *some(ring, 3)]
    assert ring.to_ints(ring.from_ints(xs)) == xs


@limb_widths
def test_a_lifted_number_is_itself_modulo_one_square_and_zero_modulo_the_other(limb_bits):
    p, q = 2**1024 - 105, 2**1023 + 1155
    small, large = Ring(p, limb_bits), Ring(p * q, limb_bits)
    xs = [*edges(p), *some(small, 3)]
    lifted = large.to_ints(large.lift(small.from_ints(xs), small))
    assert [(x % p**2, x % q**2) for x in lifted] == [(x, 0) for x in xs]


def test_a_miscompiled_kernel_is_caught_on_first_use(monkeypatch):
    honest = batches.multiply_rows

    def faulty(out, *rest):
        honest(out, *rest)
        out[:, 3] ^= 1

    monkeypatch.setattr(batches, "multiply_rows", faulty)
    with pytest.raises(FedloomError, match="disagrees with GMP"):
        Ring(2**1023 + 1)
