import numpy as np
import pytest
from numpy.testing import assert_array_equal


def test_names_ignore_case_and_spaces_but_an_exact_match_wins(read, refusal):
    table = read("id, Net  Income ,age,AGE\n1,2,3,4\n")
    assert table.find("net income") == "Net  Income"
    assert (table.find("age"), table.find("AGE"), table.find(" ID")) == ("age", "AGE", "id")
    assert "exactly" in refusal(table.find, "Age").message
    error = refusal(table.find, "net incme")
    assert "`net incme`" in error.message and "Income" not in error.message
    assert "did you mean `Net  Income`?" in error.detail


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1e3", "+.5", " -2 ", "007"], [1000, 0.5, -2, 7]),
        (["1.250,50", "1.234", "0,5"], [1250.5, 1234, 0.5]),
        (["1,250.50", "1,234", "12,34,567"], [1250.5, 1234, 1234567]),
        (["1.234.567", "1.234"], [1234567, 1234]),
        (["1 250", "1\u202f250", "1'250", "1’250"], [1250] * 4),
        (["$1,250.50", "-$3", "$-3", "($4.50)", "5"], [1250.5, -3, -3, -4.5, 5]),
        (["1.250,50 €", "3€"], [1250.5, 3]),
        (["12.5%", "50 %", "0"], [0.125, 0.5, 0]),
        (["−2", "2-", "１２．５"], [-2, -2, 12.5]),
        (["1", "?", "NA", " ", "n/a", "NULL", "NaN", "None", "-"], [1, *[np.nan] * 8]),
        (["", "NA"], [np.nan] * 2),
    ],
)
def test_numbers_are_read_as_people_write_them(table_of, cells, values):
    table = table_of(x=cells)
    assert table.is_numeric("x")
    assert_array_equal(table.numbers("x"), values)


@pytest.mark.parametrize(
    ("cell", "point", "comma"), [("1,234", 1234, 1.234), ("1.234", 1.234, 1234)]
)
def test_an_ambiguous_number_needs_evidence_or_the_setting(table_of, refusal, cell, point, comma):
    error = refusal(table_of(x=["5", cell]).numbers, "x")
    assert "`x`" in error.message and "`decimal`" in error.message
    assert f"line 3: `{cell}`" in error.detail
    assert table_of(x=[cell], decimal=".").numbers("x") == point
    assert table_of(x=[cell], decimal=",").numbers("x") == comma
    assert table_of(x=[cell], y=["0.5"]).numbers("x") == point
    assert table_of(x=[cell], y=["0,5"]).numbers("x") == comma
    refusal(table_of(x=[cell], y=["0,5"], z=["0.5"]).numbers, "x")


def test_commas_between_fields_vouch_for_a_decimal_point_only(table_of, refusal):
    assert table_of(",", x=["1.234"]).numbers("x") == 1.234
    refusal(table_of(",", x=["1,234"]).numbers, "x")


def test_a_wrong_decimal_setting_does_not_turn_numbers_into_categories(table_of, refusal):
    table = table_of(x=["1.5", "2.5"], decimal=",")
    assert table.is_numeric("x")
    assert "`decimal`" in refusal(table.numbers, "x").message


@pytest.mark.parametrize(
    "junk", ["about 5", "#DIV/0!", "-inf", "-1e101", "1e999", "2,5", "€9", "1 2"]
)
@pytest.mark.parametrize("unit", ["$", "%"])
def test_a_bad_cell_among_numbers_is_named_to_the_owner_only(table_of, refusal, junk, unit):
    table = table_of(x=[f"{i}.5{unit}" for i in range(5)] + [junk])
    assert table.is_numeric("x")
    error = refusal(table.take(np.array([5, 0])).numbers, "x")
    assert "`x`" in error.message and junk not in error.message
    assert f"line 7: `{junk}`" in error.detail
    assert len(table.take(np.array([4, 0])).numbers("x")) == 2


def test_one_word_that_often_stands_for_a_number_is_still_junk(table_of):
    assert table_of(x=[*range(30), *["unknown"] * 30]).is_numeric("x")


@pytest.mark.parametrize(
    "cells", [["0", "1", "2", "3+"] * 10, ["A1", "B2", "7"], ["None"], ["2024-01-15"], ["1.2.2024"]]
)
def test_codes_and_scales_are_text(table_of, cells):
    assert not table_of(x=cells).is_numeric("x")


def test_none_is_a_category_but_markers_are_blank(table_of):
    assert table_of(x=[" a ", "None", "?", "N/A", ""]).texts("x") == ["a", "None", None, None, None]


def test_a_subset_reads_by_the_whole_files_evidence(table_of):
    table = table_of(x=["0,5", "1,234", "7"]).take(np.array([2, 1])).take(np.array([1]))
    assert (table.ids, table.numbers("x").tolist()) == (["C1"], [1.234])


def test_cells_change_nothing_but_decimal_commas(read):
    table = read("zip;id;pay;note\n007;1,5;1.250,50;a, b\n010;2;NA;\n")
    assert list(table.cells().items()) == [
        ("zip", ["007", "010"]),
        ("id", ["1,5", "2"]),
        ("pay", ["1250.50", "NA"]),
        ("note", ["a, b", None]),
    ]
