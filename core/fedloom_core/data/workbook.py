"""The cells of one sheet of an Excel or OpenDocument workbook, read by calamine."""

import contextlib
import zipfile
from collections.abc import Iterator
from pathlib import Path

import fastexcel
import numpy as np
import polars as pl

from fedloom_core.data.delimited import named_columns
from fedloom_core.data.grid import Grid, blank
from fedloom_core.data.header import MAX_TITLE_LINES, Clues, Header, locate_header
from fedloom_core.data.names import fold
from fedloom_core.data.text import check_size
from fedloom_core.data.typed import check_cells, spelt
from fedloom_core.errors import FedloomError
from fedloom_core.spec.reading import WHERE_TO_SET

_EXACT_BELOW = 1e15  # Excel keeps 15 digits.
_TOP_ROWS = 2 * MAX_TITLE_LINES


def read_workbook(path: Path, sheet: str | int | None, clues: Clues) -> Grid:
    with _opened(path) as book:
        name = _chosen(book, sheet, clues, str(path))
        source, texts = f"{path}, sheet `{name}`", _load(book, name, "string")
        header, first = _header(texts, clues, source)
        # As text, numbers are rounded to 9 places. As floats, text such as 007 is converted too.
        # Only numbers and truth values can be had as booleans, which tells them apart.
        floats, flags = _load(book, name, "float"), _load(book, name, "boolean")
    lines = np.arange(first + 1, texts.height + 1)
    columns = named_columns(texts[first:], header, lines, source)
    grid = Grid(source, list(columns), lines, {}, separator="")
    for column, cells in columns.items():
        check_cells(cells, grid)
        at = header.fields.index(column)
        is_number = flags[first:, at].is_not_null() & ~cells.is_in(["true", "false"])
        numbers = floats[first:, at].set(~is_number.fill_null(False), None)
        cells = cells.str.replace(r"^(\d{4}-\d\d-\d\d)[ T]00:00:00$", "$1")
        grid.texts[column] = spelt(numbers).zip_with(numbers.is_not_null(), cells)
        if numbers.count():
            grid.exact_below[column] = _EXACT_BELOW
            if (numbers.is_not_null() | blank(cells)).all():
                grid.numbers[column] = numbers.to_numpy()
            else:
                grid.among_text[column] = numbers
    return grid


def sheet_names(path: Path) -> list[str]:
    with _opened(path) as book:
        return book.sheet_names


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[fastexcel.ExcelReader]:
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                check_size(sum(entry.file_size for entry in archive.infolist()), str(path))
        # From bytes, the format is told by the content and not by the name.
        yield fastexcel.read_excel(path.read_bytes())
    except (fastexcel.FastExcelError, zipfile.BadZipFile, OSError) as error:
        raise FedloomError(
            "the data file is a zip archive, or an Excel workbook that is damaged or has a "
            "password; unpack it, or save it again as .xlsx or CSV",
            detail=f"{path}: {str(error).partition(chr(10))[0]}",
        ) from None


def _load(
    book: fastexcel.ExcelReader, name: str, kind: fastexcel.DType, rows: int | None = None
) -> pl.DataFrame:
    """From the sheet's first row, so that rows have the numbers that Excel shows."""
    return book.load_sheet(name, header_row=None, skip_rows=0, n_rows=rows, dtypes=kind).to_polars()


def _chosen(book: fastexcel.ExcelReader, sheet: str | int | None, clues: Clues, source: str) -> str:
    names = book.sheet_names
    if sheet is not None:
        found = [name for name in names if fold(name) == fold(str(sheet))]
        found = found or (names[sheet - 1 : sheet] if isinstance(sheet, int) else [])
        problem = "the workbook has no such sheet; correct `sheet`"
    else:
        found = names if len(names) == 1 else [n for n in names if _has_key(book, n, clues)]
        problem = f"{'several sheets' if found else 'no sheet'} of the workbook could be the table "
        problem += f"with `{clues.key}`; name one with `sheet`"
    if len(found) != 1:
        listed = ", ".join(f"`{name}`" for name in names[:20])
        raise FedloomError(f"{problem}, {WHERE_TO_SET}", detail=f"{source} has {listed}")
    return found[0]


def _has_key(book: fastexcel.ExcelReader, name: str, clues: Clues) -> bool:
    try:
        header, _ = _header(_load(book, name, "string", _TOP_ROWS), clues, name)
    except FedloomError, fastexcel.FastExcelError:  # notes, or a chart
        return False
    return fold(clues.key) in map(fold, header.fields)


def _header(texts: pl.DataFrame, clues: Clues, source: str) -> tuple[Header, int]:
    """Found as in a CSV file, with the position of the first row below it."""
    top = texts.head(_TOP_ROWS).select(pl.all().str.replace_all(r"[\r\n]+", " "))
    text = "sep=,\n" + top.write_csv(include_header=False)
    header = locate_header(text, clues, source)
    return header, text.count("\n", 0, header.end) - 1
