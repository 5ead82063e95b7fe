"""What a party keeps, so that a later attempt at a job need not do the same work again.

A later attempt runs each role from the top. At each checkpoint the parties tell each other which
attempt made theirs. They use it only if that is the same for all, and so shares fit together. After
the first that they cannot use, all is done afresh.
"""

import asyncio
import hashlib
import json
import zipfile
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fedloom_core.arrays import Octets
from fedloom_core.crypto.seeds import new_seed
from fedloom_core.link.link import Link
from fedloom_core.link.steps import PARTY, Step
from fedloom_core.store.files import check_format, replacing, write_private
from fedloom_protos.v1.bodies_pb2 import Count

FORMAT = 1
MADE_IN = Step("made-in", PARTY, PARTY, Count, "the attempt that made its checkpoint", opaque=True)
Kept = dict[str, NDArray[Any]]


def basis(*inputs: NDArray[Any] | list[str]) -> str:
    """A digest of what a checkpoint was computed from. A file may change between attempts."""
    digest = hashlib.sha256()
    for given in inputs:
        is_text = isinstance(given, list)
        digest.update(json.dumps(given).encode() if is_text else np.ascontiguousarray(given).data)
    return digest.hexdigest()


class Checkpoints:
    """A checkpoint is named by its link's scope."""

    def __init__(self, folder: Path, attempt: int) -> None:
        self._folder, self._attempt = folder, attempt
        self._replaying, self._latest = attempt > 1, 1
        self._annexes: dict[str, dict[str, int]] = defaultdict(dict)  # sizes, by scope and name

    async def recall(self, link: Link, based_on: str) -> Kept | None:
        if not self._replaying:
            return None
        kept = await asyncio.to_thread(self._load, link, based_on)
        made_in = int(kept["made_in"]) if kept else 0
        await link.send(MADE_IN, Count(value=made_in))
        agreed = {made_in, *(theirs.value for theirs in (await link.gather(MADE_IN)).values())}
        # One that is older than the one before it followed something that was since done again.
        self._replaying, self._latest = len(agreed) == 1 and made_in >= self._latest, made_in
        return kept if self._replaying else None

    async def keep(self, link: Link, based_on: str, **arrays: ArrayLike) -> None:
        arrays |= {"format": FORMAT, "made_in": self._attempt, "based_on": based_on}
        arrays["annexes"] = json.dumps(self._annexes.pop(link.path, {}))

        def write() -> None:
            with replacing(self._path(link)) as scratch, scratch.open("wb") as file:
                np.savez(file, allow_pickle=False, **arrays)

        await asyncio.to_thread(write)

    async def keep_annex(self, link: Link, name: str, data: Octets) -> Path:
        """A part of the coming checkpoint, where the whole would not fit in memory."""

        def write() -> None:
            self._path(link).unlink(missing_ok=True)  # an older one must not vouch for this
            with replacing(self.annex(link, name)) as scratch:
                scratch.write_bytes(data.data)

        await asyncio.to_thread(write)
        self._annexes[link.path][name] = data.nbytes
        return self.annex(link, name)

    def annex(self, link: Link, name: str) -> Path:
        return self._path(link).with_suffix(f".{name}.annex")

    def secret(self, name: str) -> bytes:
        """The same in every attempt."""
        if not (file := self._folder / name).exists():
            write_private(file, new_seed())
        return file.read_bytes()

    def _path(self, link: Link) -> Path:
        return self._folder / f"{link.path.replace('/', '-')}.npz"

    def _load(self, link: Link, based_on: str) -> Kept | None:
        try:
            with np.load(self._path(link)) as file:
                check_format(int(file["format"]), FORMAT, "the job's checkpoint")
                sizes = json.loads(str(file.get("annexes", "{}"))).items()
                is_whole = all(self.annex(link, name).stat().st_size == n for name, n in sizes)
                return dict(file) if is_whole and file["based_on"] == based_on else None
        except OSError, ValueError, zipfile.BadZipFile:
            return None
