import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fedloom
from fedloom_core.data.reader import read_table
from support.formats import save_csv, save_sqlite
from support.postgres import PASSWORD, postgres_server

WRITES = [
    "DELETE FROM loans",
    "DELETE FROM loans RETURNING id",
    "SELECT * FROM loans; COMMIT; DELETE FROM loans",
    "WITH gone AS (DELETE FROM loans RETURNING id) SELECT * FROM gone",
]


@pytest.fixture(scope="module")
def url():
    with postgres_server() as url:
        import psycopg

        with psycopg.connect(url) as database:
            database.execute(
                """CREATE SEQUENCE counter;
                CREATE TABLE loans (id numeric(20), "pay %s" numeric, ratio real, opened date,
                                    seen timestamptz, paid boolean, city text);
                INSERT INTO loans VALUES
                (12345678901234567890, 1.250, 0.1, '1970-01-03', '1970-01-02 13:00+01', true,
                 'Köln'),
                (7, 'NaN', NULL, NULL, NULL, NULL, '''; DROP TABLE loans')"""
            )
        yield url


def test_postgres_gives_typed_columns(url):
    table = read_table(url, "ID", query="SELECT * FROM loans WHERE city LIKE '%';", decimal=",")
    assert table.ids == ["12345678901234567890", "7"]
    assert_array_equal(table.numbers("pay %s"), [1.25, np.nan])
    assert [table.numbers("ratio")[0], table.dates("opened")[0]] == [0.1, 2]
    assert_array_equal(table.dates("seen"), [1.5, np.nan])
    assert table.texts("paid") == ["true", None]
    assert table.texts("city") == ["Köln", "'; DROP TABLE loans"]


@pytest.mark.parametrize("query", [*WRITES, "SELECT nextval('counter') AS id"])
def test_a_query_cannot_change_postgres(url, refusal, query):
    assert "`query`" in refusal(read_table, url, "id", query=query).message
    assert len(read_table(url, "id", query="SELECT id FROM loans")) == 2


@pytest.mark.parametrize("password", ["wrong-secret", "a@secret", "secret/1", "secret%zz"])
def test_no_error_shows_a_password(url, refusal, password):
    error = refusal(read_table, url.replace(PASSWORD, password), "id", query="SELECT 1")
    assert "URL" in error.message and "secret" not in str(error) and error.__cause__ is None


def test_a_job_on_a_query_keeps_it_out_of_every_file(url, tmp_path):
    query = "SELECT n AS id FROM generate_series(1, 300) AS n"
    other = save_sqlite(tmp_path / "other.db", [["id"], *([n] for n in range(51, 400))])
    parties = {"bank": {"data": url, "query": query}, "telco": {"data": f"sqlite:///{other}"}}
    result = fedloom.run(
        {"algorithm": "psi", "parties": parties}, tmp_path / "out", in_process=True
    )
    assert result.rows == 250
    written = b"".join(file.read_bytes() for file in result.files)
    assert PASSWORD.encode() not in written and b"generate_series" not in written


def test_a_missing_driver_is_named(refusal, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    assert "fedloom[postgres]" in refusal(read_table, "postgresql://", "id", query="x").message


@pytest.mark.parametrize("query", [*WRITES, "VACUUM INTO '{}'", "ATTACH '{}' AS more", "-- none"])
def test_a_query_cannot_change_sqlite_or_write_a_file(tmp_path, refusal, query):
    path = save_sqlite(tmp_path / "private-name", [["id"], [1]])
    assert "`query`" in refusal(read_table, path, "id", query=query.format(tmp_path / "x")).message
    assert read_table(path, "id").ids == ["1"] and list(tmp_path.iterdir()) == [path]


def test_a_query_chooses_among_tables_and_needs_a_database(tmp_path, refusal):
    path = save_sqlite(save_sqlite(tmp_path / "a?b#c", [["id"], [1], [2]]), [["id"], [2]], "more")
    assert "`query`" in refusal(read_table, path, "id").message
    assert read_table(path, "id", query="SELECT id FROM loans JOIN more USING (id)").ids == ["2"]
    text = save_csv(tmp_path / "text", [["id"], [1]])
    assert "not an SQLite" in refusal(read_table, text, "id", query="SELECT 1").message
