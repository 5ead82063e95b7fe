"""`fedloom split`: one file dealt out to pretend parties, with a job file to try on them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w
from numpy.typing import NDArray

from fedloom import partitions
from fedloom.inputs import PathLike
from fedloom.ownership import offer_of
from fedloom.result import staging
from fedloom_core.arrays import Integers
from fedloom_core.data.names import Names
from fedloom_core.data.npz import ArrayNames, is_npz, read_npz
from fedloom_core.data.reader import read_table
from fedloom_core.data.writer import write_csv
from fedloom_core.errors import FedloomError
from fedloom_core.spec.job import MOST_PARTIES
from fedloom_core.spec.settings import suggest

WAYS = ("rows", "columns", "label", "value", "dirichlet")
_PARTIES = 4


@dataclass(frozen=True)
class _Whole:
    columns: dict[str, NDArray[Any]]
    label: str
    id: str | None
    x: str | None  # of arrays

    def write(self, path: Path, columns: dict[str, NDArray[Any]]) -> Path:
        file = path.with_suffix(".npz" if self.x else ".csv")
        if self.x:
            np.savez(file, allow_pickle=False, **columns)
        else:
            write_csv(file, {name: cells.tolist() for name, cells in columns.items()})
        return file


def split(
    file: PathLike,
    out: PathLike,
    *,
    by: str = "rows",
    parties: int | None = None,
    label: str | None = None,
    id: str = "id",
    column: str | None = None,
    alpha: float = 0.5,
    classes_per_party: int | None = None,
    seed: int = 0,
    columns: list[str] | None = None,
) -> dict[Path, int]:
    """Returns the files that it wrote, each with its rows, and last the job file.

    `columns` names those of a file with no header.
    """
    if (by := by.strip().lower()) not in WAYS:
        raise FedloomError(f"cannot split by `{by}`; {suggest(by, WAYS)}")
    if (by == "value") != (column is not None):
        raise FedloomError("--by value and --column go together; give both, or neither")
    if not (2 <= (2 if parties is None else parties) <= MOST_PARTIES and alpha > 0 and seed >= 0):
        raise FedloomError(f"give 2 to {MOST_PARTIES} parties, an alpha above 0 and a seed from 0")
    if any(Path(out).glob("party-*")) or (Path(out) / "job.toml").exists():
        raise FedloomError(f"{out} holds an earlier split or job; choose another folder")
    whole, rng = _read(Path(file), label, id, columns), np.random.default_rng(seed)
    labels, count = whole.columns[whole.label], parties or _PARTIES
    if by == "columns":
        shares = _by_columns(whole, parties or 2, rng)
    else:
        owners: Integers
        if column is not None:
            values = whole.columns[Names(list(whole.columns), str(file)).find(column)]
            owners = partitions.by_value(values, parties, rng)
        elif by == "label":
            owners = partitions.by_label(labels, count, classes_per_party, rng)
        elif by == "dirichlet":
            owners = partitions.dirichlet(labels, count, alpha, rng)
        else:
            owners = partitions.at_random(len(labels), count, rng)
        rows = [np.flatnonzero(owners == party) for party in range(parties or owners.max() + 1)]
        if not all(map(len, rows)):
            raise FedloomError("a party would get no rows; use fewer parties")
        shares = [{name: cells[own] for name, cells in whole.columns.items()} for own in rows]
    with staging(Path(out)) as scratch:
        files = [whole.write(scratch / f"party-{k}", share) for k, share in enumerate(shares, 1)]
        (job := scratch / "job.toml").write_text(tomli_w.dumps(_job(whole, files, by)), "utf-8")
        sizes = [len(next(iter(share.values()))) for share in shares]
        return {
            f.rename(Path(out) / f.name): n for f, n in zip([*files, job], [*sizes, 0], strict=True)
        }


def _read(given: Path, label: str | None, id: str, header: list[str] | None) -> _Whole:
    offer = offer_of(str(given), Path())
    file = offer.path or given
    if is_npz(file):
        arrays = read_npz(file)
        names = ArrayNames.find(arrays, None, label, id, str(file))
        if names.y:
            rows = {n: a for n, a in arrays.items() if a.shape[:1] == arrays[names.y].shape[:1]}
            return _Whole(rows, names.y, names.id, names.x)
    elif label:
        settings: dict[str, Any] = offer.reading | ({"columns": header} if header else {})
        table = read_table(
            offer.url or file,
            id,
            query=offer.query,
            ids="optional",
            landmark=label,
            label=label,
            **settings,
        )
        columns = {name: np.array(cells, object) for name, cells in table.cells().items()}
        found = next((name for name in columns if name not in table.names), None)
        return _Whole(columns, table.find(label), found, None)
    raise FedloomError("name the labels with --label")


def _by_columns(
    whole: _Whole, parties: int, rng: np.random.Generator
) -> list[dict[str, NDArray[Any]]]:
    """The first party gets the label. Arrays are cut along their last axis."""
    columns, labels = whole.columns, whole.columns[whole.label]
    key = {whole.id or "id": columns[whole.id] if whole.id else np.arange(len(labels)).astype(str)}
    names = [name for name in columns if name not in (whole.id, whole.label)]
    if (columns[whole.x].shape[-1] if whole.x else len(names)) < parties:
        raise FedloomError("there are fewer columns than parties; use fewer parties")
    if whole.x:
        shares = [key | {whole.x: part} for part in np.array_split(columns[whole.x], parties, -1)]
    else:
        owners = partitions.at_random(len(names), parties, rng)
        shares = [
            key | {n: columns[n] for n, o in zip(names, owners, strict=True) if o == p}
            for p in range(parties)
        ]
    shares[0][whole.label] = labels
    return shares


def _job(whole: _Whole, files: list[Path], by: str) -> dict[str, Any]:
    keyed = {"id": whole.id} if whole.id else {}
    if by != "columns":
        party = {"data": f"party-*{files[0].suffix}", "label": whole.label, **keyed}
        return {"algorithm": "fedavg", "parties": {"party": party}}
    parties = {file.stem: {"data": file.name, **keyed} for file in files}
    parties[files[0].stem]["label"] = whole.label
    has_classes = len(set(whole.columns[whole.label].ravel().tolist())) <= 20
    return {"algorithm": "logistic" if has_classes else "linear", "parties": parties}
