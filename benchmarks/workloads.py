"""Made-up tables of any size, and one way to time a job on them."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import tomli_w

from measuring import FEDLOOM, measure


def write_tables(folder: Path, rows: int, width: int) -> dict[str, dict]:
    """A guest and a host with `width` columns each, which are correlated within and across them."""
    rng = np.random.default_rng(rows + width)
    factors = rng.normal(size=(rows, 5)).astype(np.float32)
    x = factors @ rng.normal(size=(5, 2 * width)) / 2 + rng.normal(size=(rows, 2 * width))
    z = x @ rng.normal(size=2 * width)
    y = (1.5 * z / z.std() + rng.logistic(size=rows) > 1.5).astype(int)
    ids, parties = pl.Series("id", np.arange(rows)).cast(pl.String).str.zfill(9), {}
    for name, block in zip(("guest", "host"), np.hsplit(x.round(4), 2), strict=True):
        table = pl.DataFrame(block, schema=[f"x{j}" for j in range(width)]).with_columns(ids)
        table = table.with_columns(y=y) if name == "guest" else table
        table.sample(fraction=1, shuffle=True, seed=len(name)).write_csv(folder / f"{name}.csv")
        parties[name] = {"data": str(folder / f"{name}.csv")}
    parties["guest"]["label"] = "y"
    return parties


@dataclass(frozen=True)
class Timed:
    seconds: float
    mib: float
    summary: dict

    def __str__(self) -> str:
        sent = sum(self.summary.get("bytes", {}).values()) / 1e6
        return f"{self.seconds:.1f} s, {self.mib:,.0f} MiB" + f", {sent:,.0f} MB sent" * bool(sent)


def train(folder: Path, job: dict, interface: str = "CLI") -> Timed:
    (file := folder / "job.toml").write_text(tomli_w.dumps(job))
    out = folder / "model"
    calls = {
        "CLI": [*FEDLOOM, "run", file, "--out", out],
        "Python": [
            sys.executable,
            "-c",
            f"import fedloom; fedloom.run({str(file)!r}, {str(out)!r})",
        ],
    }
    whole = measure(calls[interface])
    return Timed(whole.seconds, whole.largest_mib, json.loads((out / "summary.json").read_text()))


def score(folder: Path, interface: str = "CLI") -> Timed:
    """The same tables, with the model that was trained last."""
    data, out = {p: str(folder / f"{p}.csv") for p in ("guest", "host")}, str(folder / "scores.csv")
    call = f"import fedloom; fedloom.predict({str(folder / 'model')!r}, data={data}, out={out!r})"
    flags = [word for pair in data.items() for word in ("--data", "=".join(pair))]
    calls = {
        "CLI": [*FEDLOOM, "predict", folder / "model", *flags, "--out", out],
        "Python": [sys.executable, "-c", call],
    }
    whole = measure(calls[interface])
    return Timed(whole.seconds, whole.largest_mib, {})
