"""Chunks that wait to be read: in memory up to a budget, and then in a nameless file."""

import os
import tempfile
from pathlib import Path
from typing import IO

MEMORY_BUDGET = 256 << 20
Kept = bytes | range  # the chunk itself, or where it is in the file


class Spool:
    def __init__(self, folder: Path | None, budget: int = MEMORY_BUDGET) -> None:
        self._folder, self._room = folder, budget
        self._file: IO[bytes] | None = None
        self._on_disk = 0

    def keep(self, chunk: bytes) -> Kept:
        if len(chunk) <= self._room:
            self._room -= len(chunk)
            return chunk
        self._file = self._file or tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115
        start = self._file.tell()
        self._file.write(chunk)
        self._file.flush()
        self._on_disk += 1
        return range(start, start + len(chunk))

    def take(self, kept: Kept) -> bytes:
        if isinstance(kept, bytes):
            self._room += len(kept)
            return kept
        assert self._file
        chunk = os.pread(self._file.fileno(), len(kept), kept.start)
        self._on_disk -= 1
        if not self._on_disk:
            self._file.seek(0)
        return chunk
