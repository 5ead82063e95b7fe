import contextlib
import csv
import gzip
import io
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fedloom_core.data import text
from fedloom_core.data.encoding import fit_encoding
from fedloom_core.data.reader import read_table
from fedloom_core.errors import FedloomError

CLEAN = "id,income,city\n007,1250.5,Köln\n7,80,\n"
SAVED = {
    "clean": CLEAN,
    "no last line end": CLEAN[:-1],
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons": CLEAN.replace(",", ";").replace(".", ","),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,\n  \n"),
    "title": "Export, by bank, of all, customers\n\n" + CLEAN,
    "title that names the id": "ID,4711\n" + CLEAN,
    "title with a quote": '"Big customers\n' + CLEAN,
    "excel's hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "spaces": CLEAN.replace(",", " , ").replace("\n", " \n "),
    "spaces round quotes": 'id, "income", "city"\n "007" , "1250.5", "Köln" \n7, 80, ""\n',
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "separator ends the rows": "id,income,city\n007,1250.5,Köln,\n7,80,,\n",
    "separator ends the header": CLEAN.replace("city", "city,"),
    "row numbers": ",id,income,city\n0,007,1250.5,Köln\n1,7,80,\n",
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_is_the_same_however_it_was_saved(read, form):
    table = read(SAVED[form], "ID")
    assert (table.ids, table.names) == (["007", "7"], ["income", "city"])
    assert table.numbers("income").tolist() == [1250.5, 80]
    assert table.texts("city") == ["Köln", None]


@pytest.mark.parametrize("encoding", ["windows-1252", "utf-16"])
def test_other_encodings_need_the_setting(read, refusal, encoding):
    assert "`encoding`" in refusal(read, CLEAN.encode(encoding)).message
    assert read(CLEAN.encode(encoding), encoding=encoding).texts("city")[0] == "Köln"
    assert "`encoding`" in refusal(read, CLEAN, encoding="no-such").message


def test_ids_are_exact_text_in_one_unicode_form(read):
    assert read("id\n Jose\u0301 \nNA\n1.0\na\nA\n").ids == ["José", "NA", "1.0", "a", "A"]


def test_a_quote_inside_a_cell_is_ordinary_text(read):
    assert read('id,tv\n1,32" flat\n2,40" flat\n').texts("tv") == ['32" flat', '40" flat']


@pytest.mark.parametrize(
    ("content", "cause", "detail"),
    [
        ("", "empty", ""),
        ("\n,,\n", "empty", ""),
        ("id,x\n\n", "no rows", ""),
        ("id,x,x\nC1,1,2\n", "more than once", "`x`"),
        ("Export\nidd;x\nC1;1\n", "no column `id`", "did you mean `idd`?"),
        ("id,x,y\nC1,1,\nC2,1\n", "too few", "line 3"),
        ('id,x,y\nC1,"a,b",1\n\nC2,1\n', "too few", "line 4"),
        ("id,x\nC1,1\nC2,1,250\n", "too many", "line 3"),
        ("id,x,y\nC1,1,250,\nC2,1,\n", "too many", "line 2"),
        ('id,x\nC1,"open\nC2,b\n', "quote", "line 2"),
        ("id,,y\nC1,,1\nC2,5,1\n", "no name", "column 2, line 3"),
        ("id,x\nC1,1\n\n ,2\n", "blank id", "line 4"),
        ('Title\n\nid,x\nC1,"a\nb"\n\nC2,c\nC1 ,d\n', "repeated", "C1, lines 4 and 8"),
        ('id, x\nC1, "a\nb"\n\nC1, d\n', "repeated", "C1, lines 2 and 5"),
        ("id,x\nC1,1\nTotal,1\n", "total", "line 3"),
        (b"PK\x03\x04\x14\x00", "Excel", ""),
        (b"PAR1\x15\x04", "Parquet", ""),
        (b"\x7fELF\x02\x00\x00", "binary", ""),
        (gzip.compress(CLEAN.encode())[:-9], "cut short", ""),
        pytest.param("id,x\nC1," + "a" * 200_000, "131,072", "line 2", id="long cell"),
        pytest.param("id" + "".join(f",{i}" for i in range(20_000)), "20,000", "", id="wide"),
    ],
)
def test_a_faulty_file_is_refused_with_the_cause(read, refusal, content, cause, detail):
    error = refusal(read, content)
    assert cause in error.message
    assert detail in error.detail
    assert "C1" not in error.message


def test_a_path_that_is_no_file_is_refused(tmp_path, refusal):
    assert "does not exist" in refusal(read_table, tmp_path / "private-name", "id").message
    assert "cannot be opened" in refusal(read_table, tmp_path, "id").message


def test_the_size_limit_holds_after_unzipping(read, refusal, monkeypatch):
    monkeypatch.setattr(text, "MAX_BYTES", 1000)
    assert "fewer rows" in refusal(read, gzip.compress(b"id\n" + b"1\n" * 1000)).message


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.lists(st.lists(st.text('ab ,;|\t"\n', max_size=6), min_size=2, max_size=2), min_size=1),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_the_csv_module_writes_is_read_back(read, rows, separator, quoting):
    file = io.StringIO()
    writer = csv.writer(file, delimiter=separator, quoting=quoting)
    writer.writerows([["x", "id", "y"], *([x, i, y] for i, (x, y) in enumerate(rows))])
    cells = read(file.getvalue()).cells()
    assert cells["x"] == [x.strip() or None for x, _ in rows]
    assert cells["y"] == [y.strip() or None for _, y in rows]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.sampled_from(["", "id,x\n", "x;id;y\n"]), st.text('id,,;"\n\n 12.e-%€', max_size=30))
def test_any_file_gives_finite_numbers_or_a_plain_error(read, header, body):
    with contextlib.suppress(FedloomError):
        table = read(header + body)
        table.cells()
        encoding, _ = fit_encoding(table, table.names, min_category_rows=1)
        assert np.isfinite(encoding.encode(table)).all()


def test_the_shared_awkward_files(refusal):
    folder = Path(__file__).parents[4] / "shared" / "cases" / "ids"
    if not folder.is_dir():
        pytest.skip("the shared cases are not here")
    forms = "clean all-quoted empty-lines comma-in-quotes excel-bom-crlf semicolon-decimal-comma"
    for form in [*forms.split(), "title-rows", "spaces-and-case"]:
        table = read_table(folder / f"{form}.csv", "id")
        rows = np.array([table.ids.index(id) for id in ("C002", "C003", "C005", "C007")])
        assert table.take(rows).numbers("income").tolist() == [1250.5, 1500.5, 2000.5, 2500.5]
    assert "C003, lines 4 and 10" in refusal(read_table, folder / "repeated-id.csv", "id").detail
    assert "line 10" in refusal(read_table, folder / "blank-id.csv", "id").detail


def test_another_member_cannot_have_a_row_taken_for_the_header(read, refusal):
    content = "Export\nid,income,illness\nC1,10,none\nC2,20,rare\nC3,30,none\n"
    assert read(content, vouched=False).ids == ["C1", "C2", "C3"]
    present, absent = (refusal(read, content, cell, vouched=False) for cell in ("C2", "C9"))
    assert present.message == absent.message.replace("C9", "C2")


HEADERLESS = "39, ?, <=50K.\n50, Private, >50K.\n\n"
NAMES = ["age", "work", "income"]


@pytest.mark.parametrize("above", ["", "|1x3 Cross validator\n", "Age, Work, Income\n"])
def test_columns_name_a_file_with_no_header(read, above):
    table = read(
        above + HEADERLESS, columns=NAMES, ids="optional", landmark="income", label="income"
    )
    assert (table.ids, table.numbers("age").tolist()) == (["1", "2"], [39, 50])
    assert (table.texts("work"), table.texts("income")) == ([None, "Private"], ["<=50K", ">50K"])


def test_a_file_with_no_header_asks_for_columns_that_fit(read, refusal):
    error = refusal(read, HEADERLESS, "age")
    assert "`columns`" in error.message and "39" not in error.message
    for names in (NAMES[:2], [*NAMES, "more"]):
        assert "`columns`" in refusal(read, HEADERLESS, "age", columns=names).message
    assert "`columns`" in refusal(read, "1, a\n" + HEADERLESS, "age", columns=NAMES).message


def test_ids_of_several_columns_never_collide(read, refusal):
    content = "a,x,b\n1,0,23\n12,0,3\np|q,0,r\np,0,q|r\np\\,0,|r\n"
    table = read(content, ["A", "b"])
    assert table.ids == ["1|23", "12|3", "p\\|q|r", "p|q\\|r", "p\\\\|\\|r"]
    assert table.names == ["x"]
    assert "lines 2 and 7" in refusal(read, content + "1,5, 23\n", ["a", "b"]).detail
    assert "`b` has a blank id" in refusal(read, content + "1,5,\n", ["a", "b"]).message
