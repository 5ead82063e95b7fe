"""A finished job, and the folder that holds it."""

import json
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fedloom.following import Account
from fedloom_core.errors import FedloomError
from fedloom_core.spec.job import Job
from fedloom_core.store.files import check_format

if TYPE_CHECKING:
    import polars as pl

FORMAT = 1
SUMMARY = "summary.json"
_HISTORY = "history.csv"


@dataclass(frozen=True)
class Result:
    summary: dict[str, Any]  # what summary.json holds
    files: tuple[Path, ...]

    @property
    def job(self) -> str:
        return str(self.summary.get("job", ""))

    @property
    def rows(self) -> int:
        return int(self.summary["rows"])

    @property
    def metrics(self) -> dict[str, dict[str, dict[str, float]]]:
        """By party, then `train`, `validation` or `alone`, then the metric's name."""
        return dict(self.summary["metrics"])

    def metrics_frame(self) -> pl.DataFrame:
        """A row for each party and split, and a column for each metric."""
        from fedloom_core.report import frames

        return frames.of_metrics(self.metrics)

    def scores(self, party: str | None = None) -> pl.DataFrame:
        """The party need not be named if only one has scores. Ids are text."""
        from fedloom_core.report import frames

        # Scoring gives one file, under any name.
        is_scoring = len(self.files) == 1 and self.files[0].name != SUMMARY
        return frames.of_scores(self.files[0] if is_scoring else self._file("scores.csv", party))

    def coefficients(self, party: str | None = None) -> pl.DataFrame:
        """A regression's, in the columns' own units: one party's, or all that this result has."""
        from fedloom_algorithms.regression.coefficients import as_frame

        if self.summary["algorithm"] not in ("logistic", "linear", "poisson"):
            raise FedloomError("only the result of training a regression has coefficients")
        parts = [self._file("model.json", party)] if party else self._files("model.json").values()
        return as_frame([file.parent for file in parts])

    def history(self) -> pl.DataFrame:
        """A row for each pass or round."""
        from fedloom_core.report import frames

        file = next((file for file in self.files if file.name == _HISTORY), None)
        return frames.of_history(self.summary, file)

    def report(self, party: str | None = None) -> Path:
        """Where a party's report.html is; by default, that of the first party with metrics."""
        return self._file("report.html", party or next(iter(self.metrics), None))

    def _repr_html_(self) -> str:
        from fedloom_core.report.notebook import as_html

        return as_html(self.summary, self.history(), self.files)

    def _files(self, name: str) -> dict[str, Path]:
        """By party."""
        if found := {file.parent.name: file for file in self.files if file.name == name}:
            return found
        why = "this kind of job writes none" if self.files else "give the job an `out` folder"
        raise FedloomError(f"this result has no {name}; {why}")

    def _file(self, name: str, party: str | None) -> Path:
        found = self._files(name)
        if party in found or (party is None and len(found) == 1):
            return found[party or next(iter(found))]
        lacking = f"{party} has no {name} here" if party else f"several parties have a {name}"
        raise FedloomError(f"{lacking}; name one of {', '.join(list(found)[:10])}")


def summarise(account: Account, seconds: float) -> dict[str, Any]:
    status, own = account.status, account.reports.get(account.submitter)
    if not own:
        cause = f"job {status.id} ended while it was away, so it has no result; run the job again"
        raise FedloomError(cause, party=account.submitter)
    spec, stages = json.loads(status.spec), own["seconds"]
    return {
        "format": FORMAT,
        "job": status.id,
        "algorithm": spec["algorithm"],
        "rows": own["rows"],
        **own["facts"],
        "metrics": {name: r["metrics"] for name, r in account.reports.items() if r["metrics"]},
        "seconds": {"start": round(max(seconds - sum(stages.values()), 0), 3)}
        | {stage: round(taken, 3) for stage, taken in stages.items()},
        "bytes": {stage: status.bytes_by_stage.get(stage, 0) for stage in stages},
        "notes": account.notes,
        "spec": spec,
    }


def trained_job(folder: Path) -> tuple[str, Job]:
    """The id and text of the job whose results are in `folder`."""
    try:
        summary = json.loads((folder / SUMMARY).read_bytes())
        check_format(summary["format"], FORMAT, str(folder / SUMMARY))
        return summary["job"], Job.parse(summary["spec"], str(folder / SUMMARY))
    except (OSError, ValueError, KeyError, TypeError) as error:
        cure = "name the folder that training wrote with --out"
        raise FedloomError(f"{folder} holds no readable {SUMMARY}; {cure}") from error


@contextmanager
def staging(folder: Path) -> Iterator[Path]:
    """A scratch folder inside `folder`. Making it first shows early that results can be kept."""
    is_new = not folder.exists()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(dir=folder, prefix=".fedloom-"))
    except OSError as error:
        raise FedloomError(f"cannot write in {folder}: {error.strerror}; choose another") from error
    try:
        yield scratch
    finally:
        shutil.rmtree(scratch)
        if is_new and not any(folder.iterdir()):
            folder.rmdir()


def publish(scratch: Path, out: Path, summary: dict[str, Any]) -> Result:
    """Files that are in the way, such as an earlier model, move to a folder `earlier.TIME…`."""
    (scratch / SUMMARY).write_text(json.dumps(summary, indent=2) + "\n", encoding="utf-8")
    for copy in sorted(scratch.glob(f"*/{_HISTORY}")):  # the same for every party
        copy.replace(scratch / _HISTORY)
    files = [*sorted(scratch.glob("*/*")), *sorted(filter(Path.is_file, scratch.iterdir()))]
    names = [path.relative_to(scratch) for path in files]
    if in_the_way := [name for name in names if (out / name).exists()]:
        earlier = Path(tempfile.mkdtemp(dir=out, prefix=time.strftime("earlier.%Y%m%d-%H%M%S.")))
        for name in in_the_way:
            (earlier / name).parent.mkdir(exist_ok=True)
            (out / name).rename(earlier / name)
    for name in names:
        (out / name).parent.mkdir(mode=0o700, exist_ok=True)
        (scratch / name).replace(out / name)
    return Result(summary, tuple(out / name for name in names))
