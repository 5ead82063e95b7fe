import zipfile
from datetime import date, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from fedloom.frames import on_disk
from fedloom_core.data import reader, text
from fedloom_core.data.reader import read_table
from support.formats import save_csv, save_sqlite, save_workbook

ODD = 'zip"; DROP TABLE loans; --'
ROWS = [
    ["id", "income", "opened", ODD, "paid"],
    [7, 0.123456789012345, date(2024, 1, 2), "007", True],
    [123456789012345, 1e-12, None, "Köln", False],
    [9, None, date(1969, 12, 31), None, None],
    [10, 1.234, date(2024, 2, 1), "NA", True],
]


def polars_frame():
    return pl.DataFrame(ROWS[1:], ROWS[0], orient="row")


def pandas_frame():
    frame = pd.DataFrame(ROWS[1:], columns=ROWS[0]).astype({"id": float, ODD: "category"})
    return frame.assign(opened=pd.to_datetime(frame["opened"])).set_index("id")


def from_frame(frame, **settings):
    with on_disk(frame) as path:
        return read_table(path, "id", **settings)


def from_sqlite(path, **settings):
    rows = [[str(cell) if isinstance(cell, bool) else cell for cell in row] for row in ROWS]
    return read_table(save_sqlite(path, rows), "id", **settings)


def from_workbook(path, **settings):
    rows = [["Loans"], [], *([None, *row] for row in ROWS[:3]), []]
    rows += ([None, *row] for row in ROWS[3:])
    return read_table(save_workbook(path, notes=[["Read me"]], loans=rows), "id", **settings)


TYPED = {
    "workbook": from_workbook,
    "sqlite": from_sqlite,
    "polars": lambda _, **settings: from_frame(polars_frame(), **settings),
    "lazy": lambda _, **settings: from_frame(polars_frame().lazy(), **settings),
    "pandas": lambda _, **settings: from_frame(pandas_frame(), **settings),
    "pandas' own types": lambda _, **settings: from_frame(pandas_frame().convert_dtypes()),
}
FOR_A_CSV = {"decimal": ",", "encoding": "cp1252", "columns": ROWS[0], "dates": "month-first"}


def assert_holds_the_rows(table):
    assert (table.ids, table.names) == (["7", "123456789012345", "9", "10"], ROWS[0][1:])
    assert_array_equal(table.numbers("income"), [0.123456789012345, 1e-12, np.nan, 1.234])
    assert [table.is_date(name) for name in table.names] == [False, True, False, False]
    assert_array_equal(table.dates("opened"), [19724, np.nan, -1, 19754])
    assert table.cells()["opened"][0] == "2024-01-02"
    assert table.texts(ODD) == ["007", "Köln", None, None]
    assert [text and text.lower() for text in table.texts("paid")] == [
        "true",
        "false",
        None,
        "true",
    ]


def test_the_clean_csv_holds_the_rows(tmp_path):
    assert_holds_the_rows(read_table(save_csv(tmp_path / "rows", ROWS), "id"))


@pytest.mark.parametrize("settings", [{}, FOR_A_CSV], ids=["plain", "settings for a csv"])
@pytest.mark.parametrize("form", TYPED)
def test_every_format_holds_the_same_rows(tmp_path, form, settings):
    assert_holds_the_rows(TYPED[form](tmp_path / "rows", **settings))


def test_an_opendocument_sheet_is_read(tmp_path):
    cell = '<table:table-cell office:value-type="{0}" {1}><text:p>{2}</text:p></table:table-cell>'
    header = cell.format("string", "", "id") + cell.format("string", "", "day")
    row = cell.format("float", 'office:value="7"', "7")
    row += cell.format("date", 'office:date-value="1970-01-03"', "03/01/70")
    rows = "".join(f"<table:table-row>{cells}</table:table-row>" for cells in (header, row))
    with zipfile.ZipFile(tmp_path / "book.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f'<table:table table:name="a">{rows}</table:table>')
    table = read_table(tmp_path / "book.ods", "id")
    assert (table.ids, table.dates("day").tolist()) == (["7"], [2])


def test_a_sheet_is_chosen_by_name_or_number_and_never_guessed(tmp_path, refusal):
    book = save_workbook(tmp_path / "private-name", Old=[["id"], [1]], New=[[], ["id"], [2], [2]])
    error = refusal(read_table, book, "id")
    assert "`sheet`" in error.message and "Old" not in error.message and "`Old`" in error.detail
    assert read_table(book, "id", sheet=" old").ids == read_table(book, "id", sheet=1).ids == ["1"]
    assert "rows 3 and 4" in refusal(read_table, book, "id", sheet=2).detail
    assert "no such sheet" in refusal(read_table, book, "id", sheet=3).message


@pytest.mark.parametrize("save", [save_sqlite, lambda path, rows: save_workbook(path, a=rows)])
def test_a_number_among_text_keeps_its_value(tmp_path, save):
    path = save(tmp_path / "mixed", [["id", "x"], [1, 1.234], [2, "2.500,5"], [3, "?"]])
    table = read_table(path, "id")
    assert_array_equal(table.numbers("x"), [1.234, 2500.5, np.nan])
    assert table.cells()["x"] == ["1.234", "2500.5", "?"]


def test_rarer_types_are_usable():
    noon = datetime(1970, 1, 2, 13, tzinfo=ZoneInfo("Europe/Paris"))
    columns = {"id": [Decimal("12345678901234567890.00")], "price": [Decimal("1.250")]}
    columns |= {"at": [noon], "wait": [timedelta(hours=36)], "tags": [["a"]], "raw": [b"\xff"]}
    for frame in (pl.DataFrame(columns), pd.DataFrame(columns)):
        table = from_frame(frame)
        assert table.ids == ["12345678901234567890"]
        assert [table.numbers("price"), table.dates("at"), table.numbers("wait")] == [
            1.25,
            1.5,
            1.5,
        ]
        assert [table.texts("tags"), table.texts("raw")] == [['["a"]'], ["ff"]]
    narrow = pl.DataFrame({"id": [1], "x": pl.Series([0.1], dtype=pl.Float32)})
    assert reader.table_of(narrow, "id", "rows").numbers("x") == 0.1


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"id": [2.0**60]}, "store them as text"),
        ({"id": [1.0, float("nan")], "x": [1, 2]}, "blank id"),
        ({"id": [1], "x": ["a" * 200_000]}, "131,072"),
        ({"id": [1], "x": [1], " x": [1]}, "more than once"),
        ({"id": []}, "no rows"),
        ({"key": [1]}, "no column `id`"),
        ({}, "no column `id`"),
    ],
)
def test_a_faulty_frame_is_refused(refusal, columns, cause):
    assert cause in refusal(from_frame, pl.DataFrame(columns)).message


def test_the_limits_hold_for_every_format(tmp_path, refusal, monkeypatch):
    book = save_workbook(tmp_path / "book", a=[["id"], [1234567890123456789]])
    assert "store them as text" in refusal(read_table, book, "id").message
    monkeypatch.setattr(text, "MAX_BYTES", 100)
    for form in ("workbook", "sqlite", "polars"):
        assert "fewer rows" in refusal(TYPED[form], tmp_path / form).message


def test_a_frames_file_is_private_and_removed():
    with on_disk({"parties": {"a": {"data": polars_frame(), "id": ["x"]}}}) as job:
        path = job["parties"]["a"].pop("data")
        assert path.parent.stat().st_mode & 0o077 == 0 and job == {"parties": {"a": {"id": ["x"]}}}
    assert not path.parent.exists()
