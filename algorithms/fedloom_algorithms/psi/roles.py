"""Each party keeps its own rows that all parties have, in the order of its file."""

import numpy as np

from fedloom_algorithms.blocks.alignment import matched_rows
from fedloom_core.data.writer import write_csv
from fedloom_core.link.link import Link
from fedloom_core.runtime.seat import Report, Seat
from fedloom_core.store.files import replacing


async def party(link: Link, seat: Seat) -> Report:
    rows = await matched_rows(link, seat, seat.table.ids, required=False)
    with replacing(seat.results / "intersection.csv") as path:
        write_csv(path, seat.table.take(np.sort(rows)).cells())
    return Report(rows=len(rows))
