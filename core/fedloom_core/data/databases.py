"""The rows that an owner's query selects from SQLite or PostgreSQL. It can change nothing."""

import contextlib
import sqlite3
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import polars as pl

from fedloom_core.data.grid import Grid
from fedloom_core.data.header import check_names
from fedloom_core.data.text import check_size
from fedloom_core.data.typed import grid_of, series_of
from fedloom_core.errors import FedloomError

_CONNECT_SECONDS = 10
_BATCH = 10_000
_READS = {
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_FUNCTION,
    sqlite3.SQLITE_RECURSIVE,
}
_FAILED = "the database refused the `query`; correct it: it must be one SELECT that only reads"


def read_sqlite(path: Path, query: str | None) -> Grid:
    try:
        uri = f"{path.resolve().as_uri()}?mode=ro"
        with contextlib.closing(sqlite3.connect(uri, uri=True)) as database:
            # Read-only mode alone would let ATTACH and VACUUM INTO write other files.
            database.set_authorizer(
                lambda action, *_: sqlite3.SQLITE_OK if action in _READS else sqlite3.SQLITE_DENY
            )
            cursor = database.execute(query or _whole_table(database, str(path)))
            names = [column[0] for column in cursor.description or []]
            return _fetched(names, cursor.fetchmany, str(path))
    except (sqlite3.Error, ValueError) as error:
        is_damaged = type(error) is sqlite3.DatabaseError and "authoriz" not in str(error)
        message = "the SQLite file is damaged; copy it again" if is_damaged else _FAILED
        raise FedloomError(message, detail=f"{path}: {error}") from None


def read_postgres(url: str, query: str) -> Grid:
    try:
        import psycopg
    except ImportError:
        message = "reading from PostgreSQL needs its driver; pip install 'fedloom[postgres]'"
        raise FedloomError(message) from None
    try:
        # A password with a bare @ or / would be read as a host, and then shown in an error.
        address = urlsplit(url)
        if address.netloc.count("@") > 1 or ("@" in url and "@" not in address.netloc):
            raise ValueError
        settings: dict[str, Any] = psycopg.conninfo.conninfo_to_dict(url)
    except ValueError, psycopg.Error:
        raise FedloomError(
            "the database's URL is not valid; write postgresql://user:password@host:port/name, "
            "with %40 for @, %2F for / and %25 for % in the password"
        ) from None
    source = f"database `{unquote(address.path[1:])}`"
    message = "the database cannot be reached or refused the login; check its URL and its server"
    try:
        settings.setdefault("connect_timeout", _CONNECT_SECONDS)
        settings.setdefault("client_encoding", "utf8")
        with contextlib.closing(psycopg.connect(**settings)) as database:
            message, database.read_only = _FAILED, True
            # A cursor on the server takes one SELECT alone, which cannot end the transaction.
            with database.cursor("fedloom") as cursor:
                names = [column.name for column in cursor.execute(query).description or []]
                return _fetched(names, cursor.fetchmany, source)
    except (psycopg.Error, UnicodeError) as error:
        cause = str(error).partition("\n")[0]
        if password := settings.get("password"):
            cause = cause.replace(password, "***")
        raise FedloomError(message, detail=f"{source}: {cause}") from None


def _whole_table(database: sqlite3.Connection, source: str) -> str:
    listing = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB 'sqlite_*'"
    tables: list[str] = [name for (name,) in database.execute(listing)]
    if len(tables) != 1:
        message = "the database does not have exactly one table; choose its rows with `query`"
        raise FedloomError(message, detail=f"{source} has: {', '.join(tables[:20]) or 'none'}")
    return 'SELECT * FROM "{}"'.format(tables[0].replace('"', '""'))


def _fetched(names: list[str], fetch: Callable[[int], Sequence[Any]], source: str) -> Grid:
    if not names:
        raise FedloomError(_FAILED, detail=source)
    check_names(names, source)
    columns: list[list[object]] = [[] for _ in names]
    while rows := fetch(_BATCH):
        for column, batch in zip(columns, zip(*rows, strict=True), strict=True):
            column.extend(batch)
        check_size(32 * len(names) * len(columns[0]), source)
    grid = grid_of(names, map(series_of, names, columns, strict=True), source)
    for name, values in zip(map(str.strip, names), columns, strict=True):
        # SQLite lets numbers and text share a column.
        if name in grid.names and name not in grid.numbers and float in map(type, values):
            numbers = [value if type(value) is float else None for value in values]
            grid.among_text[name] = pl.Series(numbers, dtype=pl.Float64)
    return grid
