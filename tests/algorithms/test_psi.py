"""Alignment against Python's sets."""

import asyncio

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fedloom
from fedloom_algorithms.blocks import diffie_hellman
from fedloom_algorithms.blocks.diffie_hellman import intersect
from fedloom_core.compute.executor import Executor
from support.network import play
from support.tables import read

ids = st.lists(st.sampled_from(["7", "007", "7.0", "é", *"abcdefgh"]), min_size=1, unique=True)


def aligned(*lists):
    async def test(network):
        columns = map(pl.Series, lists)
        return await asyncio.gather(
            *map(intersect, await network.links(), columns, [Executor()] * len(lists), strict=True)
        )

    return [sorted(own[row] for row in rows) for own, rows in zip(lists, play(test), strict=True)]


@settings(max_examples=20)
@given(ids, ids, ids)
def test_all_parties_get_the_intersection(a, b, c):
    assert aligned(a, b, c) == [sorted(set(a) & set(b) & set(c))] * 3


def test_lists_longer_than_a_chunk():
    lists = [[str(k) for k in range(0, end, step)] for end, step in ((4097, 1), (8192, 2), (90, 3))]
    assert aligned(*lists) == [sorted(str(k) for k in range(0, 90, 6))] * 3


def psi(shared, out, case):
    folder = shared / "cases" / "ids"
    parties = {"bank": {"data": folder / f"{case}.csv"}, "telco": {"data": folder / "partner.csv"}}
    return fedloom.run({"algorithm": "psi", "parties": parties}, out, in_process=True)


@pytest.mark.parametrize(
    "case",
    [
        *("clean", "all-quoted", "empty-lines", "comma-in-quotes", "excel-bom-crlf"),
        *("semicolon-decimal-comma", "title-rows", "spaces-and-case", "formula-text"),
    ],
)
def test_awkward_files_match_as_the_clean_one(shared, tmp_path, case):
    assert psi(shared, tmp_path, case).rows == 4
    rows = pl.read_csv(tmp_path / "bank" / "intersection.csv").rename(str.lower)
    assert rows["id"].to_list() == ["C002", "C003", "C005", "C007"]
    assert case == "formula-text" or rows["income"].to_list() == [1250.5, 1500.5, 2000.5, 2500.5]
    assert not any(str(cell)[0] in "=+-@" for row in rows.rows() for cell in row)


def test_no_matches_is_a_result(shared, tmp_path):
    assert psi(shared, tmp_path, "nothing-shared").rows == 0
    assert read(tmp_path / "telco" / "intersection.csv").is_empty()


@pytest.mark.parametrize(("case", "told"), [("repeated-id", "C003.*4.*10"), ("blank-id", "10")])
def test_bad_ids_are_told_to_their_owner_with_their_lines(shared, tmp_path, case, told):
    with pytest.raises(fedloom.FedloomError, match=f"(?s)^bank: .*{told}") as refusal:
        psi(shared, tmp_path, case)
    assert "C003" not in refusal.value.message


def test_a_list_longer_than_what_is_worked_on_at_once(monkeypatch):
    monkeypatch.setattr(diffie_hellman, "IDS_AT_ONCE", 1)
    lists = [[str(k) for k in range(0, end, step)] for end, step in ((128, 1), (260, 2), (90, 3))]
    assert aligned(*lists) == [sorted(str(k) for k in range(0, 90, 6))] * 3
