"""What every algorithm's forecast is made from: columns as they were read, and alignment."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain

import numpy as np

from fedloom_core.arrays import Integers
from fedloom_core.crypto import multibuffer
from fedloom_core.crypto.kernel.ring import NATIVE_LIMB_BITS
from fedloom_core.data.bins import Bins
from fedloom_core.data.encoding import Encoding
from fedloom_core.data.table import Table
from fedloom_core.errors import FedloomError
from fedloom_core.runtime.forecast import Column, Findings, Forecast
from fedloom_core.runtime.seat import Seat

_START_SECONDS = 3.0
ENCRYPTION_SECONDS = 16e-6  # on two cores, at a pace of 1


def paillier_pace(key_bits: int) -> float:
    """Time for Paillier here, relative to 2048-bit keys on a CPU with AVX-512 IFMA."""
    return (key_bits / 2048) ** 2 * (1 if NATIVE_LIMB_BITS == 52 else 3)


def list_columns(findings: Findings, table: Table, seat: Seat) -> None:
    """Until `mark_uses`, every column is unused."""
    findings.rows = len(table)
    named = {"label": seat.party.label, "exposure": seat.party.exposure}
    special = {table.find(name): use for use, name in named.items() if name is not None}
    for name in table.names:
        kind = "date" if table.is_date(name) else "number" if table.is_numeric(name) else "text"
        blanks = table.texts(name).count(None)
        use = special.get(name, "not used")
        findings.columns.append(
            Column(name, "empty" if blanks == len(table) else kind, blanks, use)
        )


def mark_uses(
    findings: Findings, encoding: Encoding | Sequence[Bins], notes: Sequence[str]
) -> None:
    """`notes` are the encoding's own, which say why a column is left out."""
    if isinstance(encoding, Encoding):
        widths = {rule.name: len(rule.feature_names) for rule in encoding.columns}
    else:
        widths = {bins.name: 1 for bins in encoding}
    for place, column in enumerate(findings.columns):
        use, start = column.use, f"Column `{column.name}` "
        said = [note.removeprefix(start).rstrip(".") for note in notes if note.startswith(start)]
        if width := widths.get(column.name):
            use = "feature" if width == 1 else f"{width} features"
        use = "; ".join([use] * (bool(width) or not said) + said)
        findings.columns[place] = Column(column.name, column.kind, column.blanks, use)


def match(
    forecast: Forecast,
    ids: Mapping[str, list[str]],
    parties: int,
    assisted: bool = False,
    holders: int | None = None,
) -> dict[str, Integers]:
    """Each party's rows that all have, or so many `holders`, by id.

    Parties that are not at hand may have them all.
    """
    if not ids:
        return {}
    least = (holders or parties) - (parties - len(ids))
    shared = [key for key, count in Counter(chain(*ids.values())).items() if count >= least]
    forecast.matched = len(shared) if len(ids) == parties else None
    total, (seconds, size) = sum(map(len, ids.values())) * parties / len(ids), _cost(assisted)
    forecast.seconds += _START_SECONDS + seconds * total
    forecast.bytes += size * total
    order = {key: place for place, key in enumerate(sorted(shared))}
    rows = {}
    for name, own in ids.items():
        places = np.array([order.get(key, -1) for key in own], np.int64)
        rows[name] = np.argsort(places)[np.count_nonzero(places < 0) :]
    return rows


def _cost(assisted: bool) -> tuple[float, float]:
    """Of aligning, for each id of each party: seconds and bytes."""
    if assisted:
        return 0.5e-6, 16
    return 10e-6 if multibuffer.is_usable() else 50e-6, 44


def require_match(rows: Integers, ids: list[str]) -> None:
    if not len(rows):
        raise FedloomError(f"no id is shared by all parties; its own look like `{ids[0]}`")
