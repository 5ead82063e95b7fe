"""Each party keeps its own rows that all parties have, in the order of its file."""

from fedloom_algorithms.blocks.alignment import shared_rows
from fedloom_core.data.writer import write_csv
from fedloom_core.link.link import Link
from fedloom_core.runtime.seat import Report, Seat
from fedloom_core.store.files import replacing


async def party(link: Link, seat: Seat) -> Report:
    rows = await shared_rows(link, seat, seat.table.id_column)
    with replacing(seat.results / "intersection.csv") as path:
        write_csv(path, seat.table.take(rows).columns())
    return Report(rows=len(rows))
