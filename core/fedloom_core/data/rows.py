"""Splitting the text below the header into cells, each row with its line number.

polars does it for a well-formed file. It pads short rows and cannot say where a fault is, so any
other file goes through the csv module, which either copes or names the line.
"""

import csv
import re
from collections.abc import Iterator

import numpy as np
import polars as pl

from fedloom_core.arrays import Integers
from fedloom_core.data.header import Header, lines_of
from fedloom_core.errors import FedloomError

MAX_CELL = 131_072  # The csv module's own limit, which is global and so left alone.

Rows = tuple[pl.DataFrame, Integers]


def split_rows(text: str, header: Header, source: str) -> Rows:
    """Untrimmed text columns named "0", "1", ... up to the header's width, and line numbers."""
    first_line = text.count("\n", 0, header.end) + 1
    return _well_formed(text, header, first_line) or _row_by_row(text, header, first_line, source)


def _schema(width: int) -> dict[str, type[pl.String]]:
    return {str(i): pl.String for i in range(width)}


def _well_formed(text: str, header: Header, first_line: int) -> Rows | None:
    quoted = text.find('"', header.end) >= 0
    if quoted and ' "' in text and re.search(f'[\n{re.escape(header.separator)}] +"', text):
        return None
    try:
        frame = pl.read_csv(
            text.encode(),
            has_header=False,
            skip_lines=first_line - 1,
            separator=header.separator,
            schema=_schema(len(header.fields)),
        )
    except pl.exceptions.PolarsError, UnicodeError:
        return None
    if _has_odd_cells(frame, header) or _may_have_short_rows(frame, text, header, quoted):
        return None
    lines = first_line + np.arange(frame.height, dtype=np.int64)
    if quoted and text.count("\n", header.end, len(text) - 1) >= frame.height:
        breaks = _count_in_cells(frame, "\n")
        lines += np.cumsum(breaks) - breaks
    return frame[:, : header.width], lines


def _has_odd_cells(frame: pl.DataFrame, header: Header) -> bool:
    """Whether a cell may be too long, or lies beyond the last named column."""
    longest = frame.select(pl.all().str.len_bytes().max().fill_null(0)).row(0)
    return bool(max(longest) > MAX_CELL or any(longest[header.width :]))


def _may_have_short_rows(frame: pl.DataFrame, text: str, header: Header, quoted: bool) -> bool:
    if not frame[:, header.width - 1].has_nulls():
        return False
    # No row has too many separators, so the right total means that none has too few.
    found = text.count(header.separator, header.end)
    if quoted:
        found -= int(_count_in_cells(frame, header.separator).sum())
    empty_lines = len(re.compile("\n(?=\n)").findall(text, max(header.end - 1, 0)))
    return found != (frame.height - empty_lines) * (frame.width - 1)


def _count_in_cells(frame: pl.DataFrame, character: str) -> Integers:
    counts = pl.sum_horizontal(pl.all().str.count_matches(character, literal=True))
    return frame.select(counts).to_series().to_numpy().astype(np.int64)


def _row_by_row(text: str, header: Header, first_line: int, source: str) -> Rows:
    width, schema = header.width, _schema(header.width)
    frames, batch = [], []
    lines: list[int] = []
    lengths: list[int] = []
    for line, row in _records(text[header.end :], header.separator, first_line, source):
        if len(row) < width or "".join(row[width:]).strip():
            raise _ragged(line, len(row), width, source)
        lengths.append(len(row))
        lines.append(line)
        batch.append(row[:width])
        if len(batch) * width > 1_000_000:
            frames.append(pl.DataFrame(batch, schema, orient="row"))
            batch = []
    # Empty fields past the header's are harmless only on every row: on some, they mean that
    # a stray separator has shifted the cells.
    if lines and (most := max(lengths)) > max(len(header.fields), min(lengths)):
        raise _ragged(lines[lengths.index(most)], most, width, source)
    frames.append(pl.DataFrame(batch, schema, orient="row"))
    return pl.concat(frames), np.array(lines, dtype=np.int64)


def _records(body: str, separator: str, first: int, source: str) -> Iterator[tuple[int, list[str]]]:
    """The rows that hold anything. Strict, or an unclosed quote would swallow rows unseen."""
    edge = f"[^\n{re.escape(separator)}]"
    body = re.sub(f'(?<!{edge}) *+("(?:[^"]++|"")*+") *+(?!{edge})', r"\1", body)
    reader = csv.reader(lines_of(body), delimiter=separator, strict=True)
    line = first
    try:
        for row in reader:
            if any(map(str.strip, row)):
                yield line, row
            line = first + reader.line_num
    except csv.Error as error:
        message = "a quote in the data file is not closed, or has text after it; correct that row"
        if "limit" in str(error):
            message = f"a cell has over {MAX_CELL:,} characters; shorten it, or close its quote"
        raise FedloomError(message, detail=f"{source}, line {line}") from None


def _ragged(line: int, fields: int, width: int, source: str) -> FedloomError:
    cure = "put quotes round any cell that holds the separator"
    if fields < width:
        cure = "complete that row or remove it"
    return FedloomError(
        f"a row has too {'few' if fields < width else 'many'} fields for the header; {cure}",
        detail=f"{source}, line {line}: {fields} in the row, {width} in the header",
    )
