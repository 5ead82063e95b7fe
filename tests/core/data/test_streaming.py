import gzip

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fedloom_core.data import encoding, streaming
from fedloom_core.data.header import Clues
from fedloom_core.errors import FedloomError

PLAIN = ["1", "007", "-2", "0.5", "1.234", "1e3", "0,5", "1,234", "", "a"]
ODD = [
    "NA",
    " 3",
    "4 ",
    " ",
    "inf",
    "nan",
    "-",
    '"5"',
    '"a;b"',
    '"a\nb"',
    ' "6"',
    '7"',
    "1;2",
    "\r",
]


@pytest.fixture(scope="module")
def in_small_blocks(read):
    def in_small_blocks(content, **settings):
        with pytest.MonkeyPatch.context() as patch:
            for name, value in {"LARGE": 0, "BLOCK": 16, "_SAMPLE_ROWS": 2}.items():
                patch.setattr(streaming, name, value)
            return read(content, **settings)

    return in_small_blocks


def outcome(call, *arguments):
    try:
        return call(*arguments)
    except FedloomError as error:
        return str(error)


def everything(read, content, decimal):
    table = read(content, decimal=decimal)
    numbers = [outcome(lambda n: str(table.numbers(n).tolist()), name) for name in table.names]
    return table.ids, list(map(table.is_numeric, table.names)), numbers, table.cells()


@settings(derandomize=True, deadline=None, max_examples=100)
@given(
    st.lists(st.sampled_from(PLAIN), min_size=2, max_size=2),
    st.lists(st.lists(st.sampled_from(PLAIN + ODD), max_size=2), max_size=3),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([None, None, ".", ","]),
)
def test_blocks_give_what_the_whole_text_gives(read, in_small_blocks, first, later, end, decimal):
    rows = [first] * 4 + [row and [*row, first[1]][:2] for row in later]
    lines = [";".join([f"0{k}", *row]) if row else "" for k, row in enumerate(rows)]
    content = end.join(["\ufeffTitle", "id;x;y", *lines])
    whole = outcome(everything, read, content, decimal)
    assert outcome(everything, in_small_blocks, content, decimal) == whole


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_plain_numbers_are_never_held_as_text(tmp_path, monkeypatch, refusal, pack):
    monkeypatch.setattr(streaming, "LARGE", 0)
    path = tmp_path / "private-name"
    path.write_bytes(pack(b"id,x,n,city\r\n007,0.5,1,a\r\n8,NA,2,\r\n\r\n"))
    grid = streaming.read_large(path, Clues("id", True, None), ["id"], None)
    assert (list(grid.numbers), list(grid.texts)) == (["x", "n"], ["id", "city"])
    assert grid.cells("x").to_list() == ["0.5", "NA", None]
    path.write_bytes(pack(b"id,x,n,city\n1,2,3,4\n"))
    assert "changed" in refusal(grid.cells, "n").message


def test_a_short_row_in_a_later_block_is_refused(in_small_blocks, refusal):
    content = "id,x,y\n" + "".join(f"{k},0.5,1\n" for k in range(9)) + "9,1\n"
    assert "line 11" in refusal(in_small_blocks, content).detail


def test_encoding_in_blocks_changes_nothing(table_of, monkeypatch):
    table = table_of(x=[k**2 for k in range(600)], plan=["a", " A", "b", "", "NA"] * 120)
    rules, _ = encoding.fit_encoding(table, table.names)
    whole = rules.encode(table)
    monkeypatch.setattr(encoding, "_ROWS_AT_ONCE", 7)
    assert (rules.encode(table) == whole).all()
    assert rules.feature_names == ["x", "plan=(blank)", "plan=A", "plan=b"]


def test_a_file_with_more_rows_than_its_start_suggests(tmp_path, monkeypatch):
    for name, size in {"LARGE": 0, "BLOCK": 1000, "_HEAD": 1000}.items():
        monkeypatch.setattr(streaming, name, size)
    rows = (f"{k},{k}.5,{'long' * 50 * (k < 10)}\n" for k in range(3000))
    (file := tmp_path / "rows.csv").write_text("id,x,remark\n" + "".join(rows))
    grid = streaming.read_large(file, Clues("id", True, None), ["id"], None)
    assert grid.numbers["x"].tolist() == [k + 0.5 for k in range(3000)]
