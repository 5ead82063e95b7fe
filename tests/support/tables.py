"""Tables for vertical jobs: made up, or real ones shuffled and only partly shared."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl

import fedloom


@dataclass
class Vertical:
    """The first table is the guest's. Every table has `id`, and the guest's has `y`."""

    folder: Path
    tables: dict[str, pl.DataFrame]
    algorithm: str = "logistic"
    guest_settings: dict = field(default_factory=dict)

    @property
    def guest(self):
        return next(iter(self.tables))

    @property
    def out(self):
        return self.folder / "out"

    def write(self, suffix=""):
        files = {name: self.folder / f"{name}{suffix}.csv" for name in self.tables}
        for name, table in self.tables.items():
            table.write_csv(files[name])
        return files

    def job(self, **options):
        parties = {name: {"data": str(file)} for name, file in self.write().items()}
        parties[self.guest] |= {"label": "y", **self.guest_settings}
        return {"algorithm": self.algorithm, "parties": parties, "options": options}

    def run(self, in_process=True, **options):
        return fedloom.run(self.job(**options), self.out, in_process=in_process)

    def scores(self):
        return read(self.out / self.guest / "scores.csv")

    def change(self, party, **columns):
        series = [pl.Series(name, values) for name, values in columns.items()]
        self.tables[party] = self.tables[party].with_columns(series)
        return self


def read(path):
    return pl.read_csv(path, schema_overrides={"id": pl.String}, infer_schema_length=None)


def made_up(folder, algorithm="logistic", rows=400, widths=(3, 4), classes=2, seed=0):
    """`bank` is the guest, and `telco` and `shop` are hosts. All have the same ids, in order."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, sum(widths))) + 0.5 * rng.normal(size=(rows, 1))
    z = x @ rng.normal(size=(sum(widths), classes)) / np.sqrt(sum(widths))
    y = {
        "logistic": (z - z.mean(axis=0) + rng.gumbel(size=z.shape)).argmax(axis=1),
        "linear": z[:, 0] + rng.normal(size=rows),
        "poisson": rng.poisson(np.exp(z[:, 0] / 2)),
    }[algorithm]
    ids = [f"person-{row:05d}" for row in range(rows)]
    blocks = np.split(x, np.cumsum(widths)[:-1], axis=1)
    tables = {
        name: pl.DataFrame({"id": ids} | {f"x{j}": column for j, column in enumerate(block.T)})
        for name, block in zip(("bank", "telco", "shop"), blocks, strict=False)
    }
    return Vertical(folder, tables, algorithm).change("bank", y=y)


def real(folder, source, algorithm="logistic", hosts=("host",), names=None):
    """Each party lacks its own 3% of the rows."""
    tables = {}
    for seed, name in enumerate(("guest", *hosts)):
        (file,) = source.glob(f"{name}.csv*")
        table = pl.read_csv(file, infer_schema_length=None).rename(names or {}, strict=False)
        table = table.with_columns(pl.col("id").cast(pl.String))
        tables[name] = table.sample(fraction=0.97, shuffle=True, seed=seed)
    return Vertical(folder, tables, algorithm)
