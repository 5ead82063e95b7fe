"""A large, well-formed CSV file, a block at a time, with plain numbers parsed at once.

Their text is read again only if it is asked for. Any other file is left to `read_delimited`,
which gives the same cells or names the fault.
"""

import codecs
import gzip
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from fedloom_core.arrays import Floats
from fedloom_core.data.grid import Grid
from fedloom_core.data.header import Clues, Header, locate_header
from fedloom_core.data.names import fold
from fedloom_core.data.numerals import Numerals, plainly_written
from fedloom_core.data.rows import MAX_CELL
from fedloom_core.data.text import GZIP, check_size, signature
from fedloom_core.data.threads import in_threads
from fedloom_core.errors import FedloomError

LARGE = 1 << 22
BLOCK = 1 << 23
_HEAD = 1 << 20
_SAMPLE_ROWS = 500
_FAULTS = (FedloomError, pl.exceptions.PolarsError, ValueError, OSError, EOFError, zlib.error)


def read_large(path: Path, clues: Clues, ids: list[str], decimal: str | None) -> Grid | None:
    """None unless the file is large and well formed."""
    try:
        return _Stream.at(path, clues).grid(ids, decimal) if path.stat().st_size > LARGE else None
    except _FAULTS:
        return None


@dataclass(frozen=True)
class _Stream:
    path: Path
    version: tuple[int, int]
    header: Header
    lines_above: int

    @classmethod
    def at(cls, path: Path, clues: Clues) -> _Stream:
        version = _version(path)
        head = next(_blocks(path, 0, _HEAD), b"").decode().replace("\r\n", "\n")
        header = locate_header(head, clues, str(path))
        clues.find_key(header.fields, str(path))
        _require("\r" not in head and "\0" not in head and all(header.fields[1:]))
        return cls(path, version, header, head.count("\n", 0, header.end))

    def grid(self, ids: list[str], decimal: str | None) -> Grid:
        names, keys = self.header.fields, set(map(fold, ids))
        sample = self._parse(head := next(_blocks(self.path, self.lines_above, _HEAD), b""), {})
        marks = {
            name: mark
            for name, cells in zip(names, sample.head(_SAMPLE_ROWS), strict=True)
            if name and fold(name) not in keys and (mark := _plain_mark(cells, decimal)) is not None
        }
        types = {n: pl.Float64 if mark else pl.Int64 for n, mark in marks.items() if mark != ","}
        expected = int(1.2 * self.version[0] * sample.height / (len(head) or 1))
        numbers = {name: _Growing(expected) for name in marks}
        texts: dict[str, list[pl.Series]] = {n: [] for n in names if n and n not in marks}

        def read(block: bytes) -> tuple[int, dict[str, pl.Series], dict[str, Floats | None]]:
            self._check(block, frame := self._typed(block, types))
            columns = dict(zip(names, frame, strict=True))
            parsed = {name: _floats(columns[name], mark) for name, mark in marks.items()}
            return frame.height, {name: columns[name] for name in texts}, parsed

        rows = 0
        for height, cells, parsed in in_threads(read, _blocks(self.path, self.lines_above, BLOCK)):
            rows += height
            for name, parts in texts.items():
                parts.append(cells[name])
            for name, values in parsed.items():
                if values is None:
                    numbers.pop(name, None)
                elif name in numbers:
                    numbers[name].extend(values)
        return Grid(
            str(self.path),
            [name for name in names if name],
            self.lines_above + 1 + np.arange(rows),
            {name: pl.concat(parts) for name, parts in texts.items()},
            {name: column.values for name, column in numbers.items()},
            self._spell,
            marks=frozenset(marks[name] for name in numbers) - {""},
            separator=self.header.separator,
            unit="line",
        )

    def _typed(self, block: bytes, types: dict[str, type[pl.Float64 | pl.Int64]]) -> pl.DataFrame:
        """Columns that polars cannot parse alone, as for an NA, are taken out of `types`."""
        try:
            return self._parse(block, types)
        except pl.exceptions.ComputeError:
            frame = self._parse(block, {})
        for name, cells in zip(self.header.fields, frame, strict=True):
            if cells.cast(types.get(name, pl.String), strict=False).count() < cells.count():
                types.pop(name, None)
        return frame

    def _parse(
        self,
        block: bytes,
        types: dict[str, type[pl.Float64 | pl.Int64]],
        only: list[int] | None = None,
    ) -> pl.DataFrame:
        schema = {str(i): types.get(name, pl.String) for i, name in enumerate(self.header.fields)}
        separator = self.header.separator
        scan = pl.scan_csv(block, has_header=False, separator=separator, schema=schema)
        return (scan if only is None else scan.select(map(str, only))).collect()

    def _check(self, block: bytes, frame: pl.DataFrame) -> None:
        """polars pads short rows, and reads a quote after a space as text."""
        data, separator = np.frombuffer(block, np.uint8), self.header.separator
        ends, texts = np.flatnonzero(data == ord("\n")), frame.select(pl.col(pl.String))
        lengths = np.diff(ends, prepend=-1) - 1 - (data[ends - 1] == ord("\r"))
        _require(len(ends) == frame.height and lengths.max() <= MAX_CELL and b"\0" not in block)
        if b"\r" in block:
            _require(np.sum(data == ord("\r")) == np.sum(data[ends - 1] == ord("\r")))
        quoted = b'"' in block
        if quoted:
            _require(np.count_nonzero(data == ord('"')) % 2 == 0)
            _require(not any(cells.str.contains('^ +"').any() for cells in texts))
        if frame[:, -1].has_nulls():
            found = np.count_nonzero(data == ord(separator))
            if quoted:
                found -= sum(int(c.str.count_matches(separator, literal=True).sum()) for c in texts)
            _require(found == np.count_nonzero(lengths) * (frame.width - 1))

    def _spell(self, names: list[str]) -> list[pl.Series]:
        only = list(map(self.header.fields.index, names))
        try:
            blocks = _blocks(self.path, self.lines_above, BLOCK)
            frame = pl.concat(self._parse(block, {}, only) for block in blocks)
            _require(_version(self.path) == self.version)
        except _FAULTS:
            message = "the data file changed while it was in use; try again"
            raise FedloomError(message, detail=str(self.path)) from None
        return frame.get_columns()


class _Growing:
    """NumPy asks for huge pages, which are far cheaper to fill. Unfilled room takes no memory."""

    def __init__(self, expected: int) -> None:
        self._room = np.empty(expected)
        self.values = self._room[:0]

    def extend(self, more: Floats) -> None:
        start, end = len(self.values), len(self.values) + len(more)
        if end > len(self._room):
            self._room = np.empty(2 * end)
            self._room[:start] = self.values
        self._room[start:end] = more
        self.values = self._room[:end]


def _plain_mark(cells: pl.Series, decimal: str | None) -> str | None:
    """The decimal mark, if later rows cannot cast doubt on it. Whole numbers have the mark ""."""
    if (whole := plainly_written(cells, "")) is not None:
        return "" if whole.count() else None
    fitting = [mark for mark in ".," if plainly_written(cells, mark) is not None]
    mark = fitting and (decimal or Numerals(cells).evident_mark)
    return str(mark) if mark in fitting else None


def _floats(cells: pl.Series, mark: str) -> Floats | None:
    values = plainly_written(cells, mark)
    return None if values is None else values.cast(pl.Float64).to_numpy()


def _blocks(path: Path, skipped: int, size: int) -> Iterator[bytes]:
    """Whole lines, each with its line feed."""
    with (gzip.open if signature(path).startswith(GZIP) else open)(path, "rb") as file:
        if file.read(3) != codecs.BOM_UTF8:
            file.seek(0)
        for _ in range(skipped):
            file.readline(_HEAD)
        while block := file.read(size):
            rest = file.readline(_HEAD)
            _require(len(rest) < _HEAD)
            check_size(file.tell(), str(path))
            block += rest
            yield block if block.endswith(b"\n") else block + b"\n"


def _version(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def _require(condition: object) -> None:
    if not condition:
        raise ValueError("not well formed")
