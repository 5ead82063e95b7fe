"""Fixed point, packing, shares and random streams, against Python's integers."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fedloom_core.crypto import fixed_point
from fedloom_core.crypto.packing import Packing
from fedloom_core.crypto.randomness import Stream
from fedloom_core.crypto.shares import Share, words_to_hide
from fedloom_core.errors import FedloomError

int64s = st.integers(-(2**63), 2**63 - 1)


def integers(share):
    return [int.from_bytes(row.astype("<u2").tobytes(), "little") for row in share.words[:, 0]]


@pytest.mark.parametrize("value", [np.nan, np.inf, -1e30, 2.0**42])
def test_a_value_out_of_range_is_an_error_not_an_overflow(value):
    with pytest.raises(FedloomError, match="fixed-point range"):
        fixed_point.encode(np.array([0.5, value]), 20)


@given(st.lists(st.tuples(int64s, int64s, int64s, int64s), min_size=1, max_size=8))
def test_packed_rows_can_be_scaled_and_added(rows):
    x, factors = np.array(rows)[:, 1:], [row[0] for row in rows]
    expected = [sum(row[0] * row[j] for row in rows) for j in (1, 2, 3)]
    packing = Packing.holding(max(map(abs, expected)), 2**2047)
    total = sum(k * m for k, m in zip(factors, packing.pack_rows(x), strict=True))
    assert packing.unpack(total, 3) == expected


def test_full_slots_fit_the_modulus():
    packing = Packing.holding(2**70, 2**2047)
    assert 2 * packing.pack([2**70] * packing.slots) < 2**2047
    assert sum(g.stop - g.start for g in packing.groups(100)) == 100


@given(st.lists(st.tuples(st.integers(-(2**22), 2**22), st.booleans()), min_size=1, max_size=20))
def test_shares_differ_by_the_value_even_after_negation(rows):
    values, flips = (np.array(column) for column in zip(*rows, strict=True))
    b = Share.random(Stream(b"seed", "test"), (len(rows), 1), words_to_hide(24))
    a = b.plus(values[:, None]).negated(flips)
    b = b.negated(flips)
    signed = np.where(flips, -values, values)
    assert [x - y for x, y in zip(integers(a), integers(b), strict=True)] == signed.tolist()
    assert a.total() - b.total() == signed.sum()
    x = np.arange(-3, len(rows) - 3)[:, None]
    assert a.dot(x)[0][0] - b.dot(x)[0][0] == signed @ x[:, 0]


def test_a_share_is_forty_bits_wider_than_its_value():
    assert all(16 * words_to_hide(bits) >= bits + 40 for bits in range(1, 80))


def test_a_share_never_wraps():
    with pytest.raises(OverflowError):
        Share(np.zeros((1, 1, 4), np.uint16)).plus(np.array([[-1]]))


def test_streams_agree_only_on_the_same_seed_and_purpose():
    drawn = [Stream(seed, use).read(16) for seed in (b"a", b"b") for use in ("x", "y")]
    assert len({*drawn, Stream.private().read(16), Stream.private().read(16)}) == 6
    assert Stream(b"a", "x").read(16) == drawn[0]


def test_permutations_are_uniform():
    drawn = Stream(b"seed", "test").permutation(6000, 3)
    kinds, counts = np.unique(drawn, axis=0, return_counts=True)
    assert (np.sort(kinds) == [0, 1, 2]).all() and len(kinds) == 6
    assert counts.min() > 880
