"""The same rows, saved in each format by a library other than the one that reads it."""

import contextlib
import csv
import sqlite3
from datetime import date

import xlsxwriter


def save_csv(path, rows, **dialect):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, **dialect).writerows(rows)
    return path


def save_workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yyyy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return path


def save_sqlite(path, rows, table="loans"):
    header, *body = ([str(c) if isinstance(c, date) else c for c in row] for row in rows)
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        names = ", ".join('"{}"'.format(name.replace('"', '""')) for name in header)
        database.execute(f"CREATE TABLE {table} ({names})")
        database.executemany(f"INSERT INTO {table} VALUES ({','.join('?' * len(header))})", body)
    return path
