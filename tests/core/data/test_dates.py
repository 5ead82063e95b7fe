from datetime import UTC, date, datetime, timedelta

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fedloom_core.data.encoding import Encoding, fit_encoding

MOMENTS = [datetime(1999, 12, 31, 23, 5, 9), datetime(2024, 2, 3, 0, 30, 1)]
FORMATS = [
    *("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d.%m.%y", "%m-%d-%y"),
    *("%d %b %Y", "%d-%b-%y", "%B %d, %Y", "%A, %d %B %Y", "%d%b%Y:%H:%M:%S", "%b-%Y", "%Y-%m"),
    *("%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S.%fZ", "%m/%d/%Y %I:%M %p", "%d.%m.%Y, %H:%M"),
]


@pytest.mark.parametrize("form", FORMATS)
def test_dates_are_read_as_strptime_reads_them(table_of, form):
    cells = [moment.strftime(form) for moment in MOMENTS]
    days = [datetime.strptime(c, form).replace(tzinfo=UTC).timestamp() / 86400 for c in cells]
    table = table_of(x=[*cells, "", "NA", "0000-00-00"])
    assert table.is_date("x") and not table.is_numeric("x")
    assert_allclose(table.dates("x"), [*days, *[np.nan] * 3], rtol=1e-14)


def test_an_offset_is_taken_to_utc(table_of):
    cells = ["1970-01-02T17:30:00+05:30", "1970-01-02 04:00:00-08", "Jan 2nd, 1970 12:00 pm"]
    assert table_of(x=cells).dates("x").tolist() == [1.5] * 3


@pytest.mark.parametrize("cells", [["20240115"], ["May", "June"], ["1.2.10"], ["10-20"], [""]])
def test_other_things_are_not_dates(table_of, cells):
    assert not table_of(x=cells).is_date("x")


def test_an_ambiguous_date_needs_evidence_or_the_setting(read, refusal):
    content = "id,x\n1,01/02/1970\n"
    error = refusal(read(content).dates, "x")
    assert "`dates`" in error.message and "1970" not in error.message and "line 2" in error.detail
    assert read(content, dates="day-first").dates("x") == 31
    assert read(content, dates="Month first").dates("x") == 1
    assert read("id,x,y\n1,01/02/1970,13/01/1970\n").dates("x") == 31


@pytest.mark.parametrize(
    ("cell", "cause"),
    [("01/13/2024", "other order"), ("30/02/2024", "not a date"), ("13/01/55", "four digits")],
)
def test_a_bad_cell_among_dates_is_named(table_of, refusal, cell, cause):
    table = table_of(x=[*["13/01/2024", "14/01/2024"] * 2, cell])
    error = refusal(fit_encoding, table, ["x"])
    assert cause in error.message and f"line 6: `{cell}`" in error.detail


def test_the_stored_rule_scores_any_spelling_and_remembers_the_order(table_of):
    days = [date(2024, 1, 2) + timedelta(7 * k) for k in range(20)]
    table = table_of(x=[f"{day:%d/%m/%Y}" for day in days])
    encoding = Encoding.model_validate_json(fit_encoding(table, ["x"])[0].model_dump_json())
    expected = (np.arange(20) - 9.5) / np.arange(20).std()
    assert_allclose(encoding.encode(table)[:, 0], expected)
    assert_array_equal(encoding.encode(table_of(x=days)), encoding.encode(table))
    assert_allclose(encoding.encode(table_of(x=["02/01/2024", ""]))[:, 0], [expected[0], 0])
