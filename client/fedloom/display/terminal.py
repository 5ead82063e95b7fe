"""Lines, lists and tables."""

import re
from typing import TYPE_CHECKING

from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

if TYPE_CHECKING:
    from fedloom.following import Update

_out = Console(highlight=False)
_err = Console(highlight=False, stderr=True)


def plain(text: str, style: str = "") -> Text:
    """Control characters could redraw the terminal."""
    return Text(re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "\ufffd", text), style)


def say(text: str, style: str = "") -> None:
    _out.print(plain(text, style), soft_wrap=True)


def show(drawn: RenderableType) -> None:
    _out.print(drawn)


def error(text: str) -> None:
    _err.print(plain("error: ", "bold red") + plain(text), soft_wrap=True)


def update(news: Update) -> None:
    if news.kind == "note":
        line = plain(f"{'note':<8}", "yellow") + plain(f"{news.party}: {news.text}")
    else:
        line = plain(f"{news.stage:<8}", "cyan") + plain(news.text)
    _err.print(line, soft_wrap=True)


def bullets(heading: str, lines: list[str]) -> None:
    say(f"\n{heading}", "bold")
    grid = Table.grid(padding=(0, 1))
    for line in lines:
        grid.add_row(" -", plain(line))
    show(grid)


def table_of(title: str, headings: list[str]) -> Table:
    """Figures, under their `headings`."""
    table = Table(title, box=None, pad_edge=False)
    for heading in headings:
        table.add_column(plain(heading), justify="right")
    return table


def rows(headings: list[str], cells: list[list[str]]) -> None:
    table = Table(box=None, pad_edge=False)
    for heading in headings:
        table.add_column(heading, overflow="fold")
    for row in cells:
        table.add_row(*map(plain, row))
    show(table)
