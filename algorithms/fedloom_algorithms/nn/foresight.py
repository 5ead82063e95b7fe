"""What the forecasts of neural jobs share."""

import time

import numpy as np

from fedloom_algorithms.blocks.foresight import list_columns, mark_uses
from fedloom_algorithms.nn.network import Network
from fedloom_algorithms.nn.schema import Examples, Schema
from fedloom_algorithms.nn.source import Source
from fedloom_core.data.encoding import fit_encoding
from fedloom_core.data.table import Table
from fedloom_core.runtime.forecast import Column, Findings
from fedloom_core.runtime.seat import Seat

START_SECONDS = 2.0  # for each party, to load torch
_TRIAL_STEPS = 5


def describe(findings: Findings, seat: Seat, files: list[Source], schema: Schema) -> None:
    """The first of the `files` has the training rows."""
    rows = files[0]
    if isinstance(rows.inputs, Table) and schema.encoding:
        list_columns(findings, rows.inputs, seat)
        used = {rule.name for rule in schema.encoding.columns}
        unused = [name for name in rows.features if name not in used]
        mark_uses(findings, schema.encoding, fit_encoding(rows.inputs, unused)[1])
    else:
        findings.columns = [Column("x", " × ".join(map(str, schema.form.shape)), 0, "features")]
    findings.rows, findings.classes = sum(map(len, files)), schema.classes


def step_seconds(network: Network, rows: Source, batch_size: int) -> float:
    """Measured here."""
    x = network.schema.inputs(rows.take(np.arange(min(batch_size or len(rows), len(rows)))))
    y = np.zeros(len(x), np.int64 if network.schema.classes else np.float32)
    gradient = network.on(network.batches(Examples(x, y), 0))
    gradient()
    started = time.perf_counter()
    network.descend(gradient, _TRIAL_STEPS, rate=0, clip=0)
    return (time.perf_counter() - started) / _TRIAL_STEPS
