"""`fedloom demo`: a real federation on data that scikit-learn ships."""

from pathlib import Path

import tomli_w

from fedloom.following import Listener, Update
from fedloom.inputs import PathLike
from fedloom.result import Result, staging
from fedloom.running import run
from fedloom.samples import SAMPLES
from fedloom_algorithms.regression.choice import PROTOCOLS
from fedloom_core.data.writer import write_csv
from fedloom_core.errors import FedloomError
from fedloom_core.spec.settings import suggest


def job_file(out: Path, kind: str, protocol: str | None) -> Path:
    name = kind if kind != "vertical" else protocol if protocol not in (None, "exact") else "job"
    return out / "input" / f"{name}.toml"


def demo(
    kind: str = "vertical",
    out: PathLike = "fedloom-demo",
    *,
    protocol: str | None = None,
    listener: Listener | None = None,
) -> Result:
    """The job file and the tables go in `out/input`, to try other commands on."""
    if kind not in SAMPLES:
        raise FedloomError(f"there is no demo `{kind}`; {suggest(kind, SAMPLES)}")
    if protocol and kind != "vertical":
        raise FedloomError("--protocol is for the vertical demo; leave it out")
    if protocol not in (None, *PROTOCOLS):
        raise FedloomError(
            f"there is no protocol `{protocol}`; {suggest(protocol or '', PROTOCOLS)}"
        )
    sample, file = SAMPLES[kind](), job_file(Path(out), kind, protocol)
    job = sample.job | ({"options": {"protocol": protocol}} if protocol else {})
    if listener:
        listener(Update("progress", "", "data", sample.story))
    with staging(file.parent) as scratch:
        for name, table in sample.tables.items():
            write_csv(scratch / f"{name}.csv", table)
        (scratch / file.name).write_text(tomli_w.dumps(job), encoding="utf-8")
        for made in list(scratch.iterdir()):
            if not (file.parent / made.name).exists():  # the user may have edited it
                made.rename(file.parent / made.name)
    return run(file, out, listener=listener)
