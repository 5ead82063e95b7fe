"""`fedloom demo`: a real federation on the Wisconsin breast cancer data that scikit-learn ships.

The diagnoses are clinical, from Wolberg, Street and Mangasarian at the University of Wisconsin.
"""

import csv
import tomllib
from pathlib import Path

from fedloom.commands import run
from fedloom.following import Listener, Update
from fedloom.inputs import PathLike
from fedloom.result import Result, staging
from fedloom_algorithms.regression.choice import PROTOCOLS
from fedloom_core.errors import FedloomError
from fedloom_core.spec.settings import suggest

_JOB = """\
algorithm = "logistic"

[parties.clinic]
data = "clinic.csv"
id = "patient"
label = "diagnosis"

[parties.lab]
data = "lab.csv"
id = "sample"

[options]
protocol = "{protocol}"
"""
_STORY = (
    "a clinic has diagnoses and 4 measurements; a lab has 10 more, for mostly the same patients"
)
_CLINIC_COLUMNS = ["mean texture", "mean smoothness", "mean symmetry", "mean fractal dimension"]


def job_file(protocol: str) -> str:
    return "job.toml" if protocol == "exact" else f"{protocol}.toml"


def demo(
    out: PathLike = "fedloom-demo", *, protocol: str = "exact", listener: Listener | None = None
) -> Result:
    """The job file and the two tables go in `out/input`, to try other commands on."""
    if protocol not in PROTOCOLS:
        raise FedloomError(f"there is no protocol `{protocol}`; {suggest(protocol, PROTOCOLS)}")
    folder, text = Path(out) / "input", _JOB.format(protocol=protocol)
    if listener:
        listener(Update("progress", "clinic", "data", _STORY))
    with staging(folder) as scratch:
        _write_tables(scratch)
        (scratch / job_file(protocol)).write_text(text, encoding="utf-8")
        for file in list(scratch.iterdir()):
            if not (folder / file.name).exists():  # the user may have edited it
                file.rename(folder / file.name)
    job = tomllib.loads(text)
    for party in job["parties"].values():
        party["data"] = folder / party["data"]
    return run(job, out, listener=listener)


def _write_tables(folder: Path) -> None:
    from sklearn.datasets import load_breast_cancer

    data = load_breast_cancer()
    columns = dict(zip(data.feature_names, data.data.T.tolist(), strict=True))
    ids = [f"P{row:04d}" for row in range(len(data.target))]
    diagnoses = data.target_names[data.target].tolist()
    clinic = {"patient": ids, "diagnosis": diagnoses} | {c: columns[c] for c in _CLINIC_COLUMNS}
    lab = {"sample": ids} | {c: values for c, values in columns.items() if c.startswith("worst")}
    # Each lacks some of the other's patients, and their orders differ.
    for name, table, rows in (
        ("clinic", clinic, slice(20, None)),
        ("lab", lab, slice(-21, None, -1)),
    ):
        with (folder / f"{name}.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(
                [list(table), *list(zip(*table.values(), strict=True))[rows]]
            )
