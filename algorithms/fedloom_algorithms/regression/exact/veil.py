"""What keeps the coordinator from telling whose scores it sees.

All parties draw the same decoys, and for each pass the same shuffle, signs and cancelling masks,
from a seed that the coordinator lacks.
"""

from dataclasses import dataclass

import numpy as np

from fedloom_algorithms.vertical.families import Family
from fedloom_core.arrays import Flags, Floats, Integers, Words
from fedloom_core.crypto import fixed_point
from fedloom_core.crypto.randomness import Stream
from fedloom_core.crypto.shares import Share

PADDED_ROWS = 65_536  # in a short table, the coordinator could follow rows by their rank
SCORE_BITS = 28
_PART_BITS = 56  # leaves room in 64 bits for the sum of every party's part


@dataclass(frozen=True)
class Decoys:
    """Each mixes a fixed pair of real rows, so from pass to pass it moves as a real row would."""

    pairs: Integers
    weights: Floats  # a cosine and a sine, which keep the spread of the scores

    @classmethod
    def draw(cls, stream: Stream, rows: int) -> Decoys:
        count = max(PADDED_ROWS - rows, 0)
        angle = stream.uniform(count, 1) * np.pi / 2
        return cls(stream.below(rows, 2, count), np.stack([np.cos(angle), np.sin(angle)]))

    def pad(self, scores: Floats) -> Floats:
        mean = scores.mean(axis=0)
        first, second = self.weights * (scores - mean).take(self.pairs, axis=0)
        return np.concatenate([scores, mean + first + second])


@dataclass(frozen=True)
class Disguise:
    """One pass's."""

    rows: int  # the real ones, which come first
    places: Integers  # where each row goes
    flips: Flags
    classes: Integers | None  # for each row, where each of its scores goes
    mask: Words

    def hide(self, padded: Floats) -> Words:
        z = fixed_point.encode(padded, SCORE_BITS, _PART_BITS) * (1 - 2 * self.flips[:, None])
        if self.classes is not None:
            np.put_along_axis(z, self.classes, z.copy(), axis=1)
        hidden = np.empty_like(z)
        hidden[self.places] = z
        return hidden.view(np.uint64) + self.mask

    def real_rows(self, share: Share) -> Share:
        return Share(share.words.take(self.places[: self.rows], axis=0))

    def restore(self, share: Share) -> Share:
        """From a share of f at the hidden scores, to a share of f at the real ones."""
        words = self.real_rows(share).words
        if self.classes is not None:
            words = np.take_along_axis(words, self.classes[: self.rows, :, None], axis=1)
        return Share(words).negated(self.flips[: self.rows])


class Veil:
    def __init__(self, seed: bytes, family: Family, rows: int, parties: list[str], me: str) -> None:
        """The seed's first half lasts from attempt to attempt: new decoys would show the old."""
        lasting, self._seed = seed[: len(seed) // 2], seed[len(seed) // 2 :]
        self._family = family
        self._me, self._next = me, parties[(parties.index(me) + 1) % len(parties)]
        self.decoys = Decoys.draw(Stream(lasting, "decoys"), rows)

    def disguise(self, scope: str, rows: int) -> Disguise:
        stream, symmetry = Stream(self._seed, scope), self._family.symmetry
        shape = max(rows, PADDED_ROWS), self._family.outputs
        own, next_ = (Stream(self._seed, f"{scope}/mask/{n}") for n in (self._me, self._next))
        return Disguise(
            rows=rows,
            places=stream.permutation(shape[0]),
            flips=stream.flags(shape[0]) & (symmetry == "sign"),
            classes=stream.permutation(*shape) if symmetry == "classes" else None,
            mask=own.words(*shape) - next_.words(*shape),  # round the ring of parties, these cancel
        )


def unveil(parts: list[Words]) -> Floats:
    """All that the coordinator can make of the parties' messages."""
    total: Words = np.sum(parts, axis=0, dtype=np.uint64)
    return total.view(np.int64) / 2.0**SCORE_BITS
