"""The cells of a CSV or TSV file, all as text."""

from pathlib import Path

import polars as pl

from fedloom_core.arrays import Integers
from fedloom_core.data.grid import Grid, blank
from fedloom_core.data.header import Clues, Header, locate_header
from fedloom_core.data.rows import split_rows
from fedloom_core.data.text import NoRows, read_text
from fedloom_core.errors import FedloomError


def read_delimited(path: Path, encoding: str, clues: Clues) -> Grid:
    source, text = str(path), read_text(path, encoding)
    if not text or text.isspace():
        raise NoRows("the data file is empty; export it again", detail=source)
    header = locate_header(text, clues, source)
    clues.find_key(header.fields, source, may_lack_header=True)
    frame, lines = split_rows(text, header, source)
    columns = named_columns(frame, header, lines, source)
    return Grid(source, list(columns), lines, columns, separator=header.separator, unit="line")


def named_columns(
    frame: pl.DataFrame, header: Header, lines: Integers, source: str
) -> dict[str, pl.Series]:
    columns = {}
    for position, (name, cells) in enumerate(zip(header.fields, frame, strict=False)):
        if name:
            columns[name] = cells
        # A first column with no name is the row numbers that pandas and R write.
        elif position and len(filled := (~blank(cells)).arg_true()):
            raise FedloomError(
                "a column has values but no name; name it in the header, or remove it",
                detail=f"{source}, column {position + 1}, line {lines[filled[0]]}",
            )
    return columns
