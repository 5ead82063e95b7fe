"""Splits and batches that all parties find alike, whatever the order of their rows."""

import hashlib

import numpy as np

from fedloom_core.arrays import Floats, Integers, Words


def fingerprints(texts: list[str]) -> Words:
    digests = [hashlib.blake2b(text.encode(), digest_size=8).digest() for text in texts]
    return np.frombuffer(b"".join(digests), "<u8")


def lots(ids: list[str], seed: int | str) -> Floats:
    """A number in [0, 1) for each id. Rows whose lot is below `validation` are held out."""
    return (fingerprints([f"{seed}:{text}" for text in ids]) >> 11) / 2.0**53


def batches(lots: Floats, size: int | None) -> list[Integers]:
    """Batches of at least `size` rows, drawn once: each new batch would be new equations."""
    count = max(1, len(lots) // size) if size else 1
    return [np.sort(rows) for rows in np.array_split(np.argsort(lots, kind="stable"), count)]
