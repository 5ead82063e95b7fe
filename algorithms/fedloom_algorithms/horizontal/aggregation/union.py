"""The union of the parties' sets through a sum, which does not show who has what.

It is an invertible Bloom lookup table. An item adds (its number, 1) to a few cells. A cell that
holds only one item, from k parties, is k times that: so it is read, and taken out of the rest.
"""

import hashlib
from collections.abc import Iterable

ITEM_BYTES = 220
CELL_BITS = 8 * (ITEM_BYTES + 1 + 16) + 64
_COUNT_BITS, _CHECK_BYTES, _PLACES = 32, 16, 4


def table(items: Iterable[bytes], cells: int) -> list[int]:
    sums = [0] * cells
    for item in items:
        for place in _places(item, cells):
            sums[place] += _entry(item)
    return sums


def read(sums: list[int]) -> set[bytes] | None:
    """None if the table is too full."""
    left, found = list(sums), set()
    waiting = list(range(len(left)))
    while waiting:
        cell = left[waiting.pop()]
        count = cell % (1 << _COUNT_BITS)
        number = cell // max(count, 1) >> _COUNT_BITS + 8 * _CHECK_BYTES
        item = number.to_bytes(ITEM_BYTES + 1).lstrip(b"\0")[1:]
        if count and cell == count * _entry(item):
            found.add(item)
            for place in _places(item, len(left)):
                left[place] -= cell
                waiting.append(place)
    return None if any(left) else found


def _digest(item: bytes) -> bytes:
    return hashlib.sha256(item).digest()


def _entry(item: bytes) -> int:
    return int.from_bytes(b"\1" + item + _digest(item)[:_CHECK_BYTES]) << _COUNT_BITS | 1


def _places(item: bytes, cells: int) -> list[int]:
    part, digest = cells // _PLACES, _digest(item)[_CHECK_BYTES:]
    return [k * part + int.from_bytes(digest[4 * k : 4 * k + 4]) % part for k in range(_PLACES)]
