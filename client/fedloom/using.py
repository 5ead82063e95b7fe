"""Using a trained model: scoring new rows, measuring it, and adapting it to a newcomer."""

import tempfile
import time
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from fedloom.following import Listener
from fedloom.frames import on_disk
from fedloom.inputs import PathLike
from fedloom.models import parts_of
from fedloom.ownership import offer_of
from fedloom.result import FORMAT, Result, publish, staging, summarise
from fedloom.running import run_here, run_through
from fedloom_algorithms.nn.settings import require_torch
from fedloom_algorithms.registry import offline_scorer
from fedloom_core.errors import FedloomError
from fedloom_core.runtime.seat import Report
from fedloom_core.spec.job import Job
from fedloom_core.spec.names import party_name
from fedloom_core.spec.offer import Guards, Offer, Offers
from fedloom_core.store.models import Manifest, digest

Data = Any  # a path or a frame; or a mapping of those, by party
_NETWORK = "model.safetensors"


def predict(
    model: PathLike,
    *,
    data: Data,
    out: PathLike,
    node: PathLike | None = None,
    fallback: bool = False,
    in_process: bool = False,
    listener: Listener | None = None,
) -> Result:
    """Score new rows. `model` is a training's folder or, with `node`, may be a name or a job's id.

    `data` gives each party's file or, with `node`, the name under which its node offers one. A
    network scores on its own, so it takes only one party's. With `fallback`, an id that a host
    lacks gets the guest's own model.
    """
    with on_disk(data) as files:
        use, target = _Use.of(model, files, node), Path(out)
        if target.is_dir() or target.resolve() in [Path(f).resolve() for f in use.data.values()]:
            raise FedloomError(
                f"{target} is a folder or an input; give another file for the scores"
            )
        with staging(target.parent) as scratch:
            if use.is_network:
                (folder, manifest), scores = use.network(), scratch / "scores.csv"
                report = offline_scorer(folder).predict(use.offer(), scores, manifest.deciles)
                summary = use.summary("predict", manifest.party, report)
            else:
                job = use.job(fallback=fallback)
                summary = use.run(job, scratch, in_process, listener)
                scores = scratch / job.labelled[0] / "scores.csv"
            scores.replace(target)
    return Result(summary, (target,))


def evaluate(
    model: PathLike,
    *,
    data: Data,
    label: str | None = None,
    node: PathLike | None = None,
    in_process: bool = False,
    listener: Listener | None = None,
) -> Result:
    """Measure a stored model on labelled rows. `metrics` has them as `validation`, and as
    `at_training` what validation gave then."""
    with on_disk(data) as files, tempfile.TemporaryDirectory(prefix="fedloom-") as scratch:
        if (use := _Use.of(model, files, node)).is_network:
            folder, manifest = use.network()
            report = offline_scorer(folder).evaluate(use.offer(), label, manifest.deciles)
            summary = use.summary("evaluate", manifest.party, report)
        else:
            job = use.job(label, evaluate=True)
            summary = use.run(job, Path(scratch), in_process, listener) | {"algorithm": "evaluate"}
    for manifest in use.parts.values():
        if manifest.party in summary["metrics"] and "validation" in manifest.metrics:
            summary["metrics"][manifest.party]["at_training"] = manifest.metrics["validation"]
    return Result(summary, ())


def adapt(
    model: PathLike,
    *,
    data: Data,
    out: PathLike,
    steps: int | None = None,
    validation: float | None = None,
) -> Result:
    """Fit a horizontal job's shared model to your own labelled rows. Nothing is sent anywhere."""
    with on_disk(data) as files, staging(Path(out)) as scratch:
        if not (use := _Use.of(model, files, None)).is_network or len(use.data) != 1:
            raise FedloomError(
                "`adapt` takes the folder of a horizontal job, and one file of new rows"
            )
        require_torch()
        from fedloom_algorithms.horizontal import newcomer

        try:
            name = party_name(next(iter(use.data)) or "newcomer")
        except ValueError as error:
            raise FedloomError(str(error)) from None
        parent = Manifest.of_usable(folder := next(iter(use.parts)))
        report = newcomer.adapt(folder, use.offer(), scratch / name, steps, validation)
        assert report.part
        parts = {name: digest(scratch / name, report.part.files, parent.salt)}
        its_own = {"party": name, "rows": report.rows, "metrics": report.metrics, "parts": parts}
        changes = vars(report.part) | its_own | {"created": datetime.now(UTC)}
        parent.model_copy(update=changes).save(scratch / name)
        return publish(scratch, Path(out), use.summary("adapt", name, report))


@dataclass(frozen=True)
class _Use:
    model: PathLike
    parts: dict[Path, Manifest]
    data: dict[str, str]  # by party; a network's may have no name
    node: PathLike | None
    started: float

    @classmethod
    def of(cls, model: PathLike, data: Data, node: PathLike | None) -> _Use:
        given = data if isinstance(data, Mapping) else {"": data}
        files = {party: str(file) for party, file in given.items()}
        return cls(model, parts_of(model, node), files, node, time.perf_counter())

    @property
    def is_network(self) -> bool:
        return _NETWORK in [*self.parts.values()][-1].files

    def network(self) -> tuple[Path, Manifest]:
        held, party = {m.party: path for path, m in self.parts.items()}, next(iter(self.data), "")
        # Where all have the same model, any will do.
        alike = len(held) == 1 or (
            not party and len({(f / _NETWORK).read_bytes() for f in held.values()}) == 1
        )
        if party not in held and not alike:
            raise FedloomError(
                f"say whose model scores these rows, as in --data {min(held)}=FILE; "
                f"{self.model} has those of {', '.join(sorted(held)[:10])}"
            )
        folder = held.get(party) or held[min(held)]
        return folder, Manifest.of_usable(folder)

    def offer(self) -> Offer:
        if len(self.data) != 1:
            raise FedloomError("a network scores one party's rows at a time; give --data once")
        ((party, name),) = self.data.items()
        listed = Offers.load(Path(self.node), {}).data if self.node else {}
        return listed.get(name) or offer_of(name, Path(), party)

    def job(self, label: str | None = None, **flags: bool) -> Job:
        """The guest's part says which model is meant."""
        manifest = max(self.parts.values(), key=lambda part: part.role == "guest")
        if set(self.data) != set((job := manifest.trained).parties):
            needed = " ".join(f"--data {name}=..." for name in job.parties)
            raise FedloomError(f"scoring needs data from each of the model's parties: {needed}")
        settings = job.on(self.data).model_dump()
        settings.update(flags, trained_by=manifest.job)
        for party in settings["parties"].values():
            party |= {
                "validation_data": None,
                "label": party["label"] and (label or party["label"]),
            }
        return Job.parse(settings, str(self.model))

    def run(
        self, job: Job, into: Path, in_process: bool, listener: Listener | None
    ) -> dict[str, Any]:
        if self.node:
            account = run_through(job, self.node, into, listener)
        else:
            account = run_here(job, Path(), Guards(), Path(self.model), into, in_process, listener)
        return summarise(account, time.perf_counter() - self.started)

    def summary(self, command: str, party: str, report: Report) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "algorithm": command,
            "rows": report.rows,
            **report.facts,
            "metrics": {party: report.metrics} if report.metrics else {},
            "seconds": {command: round(time.perf_counter() - self.started, 3)},
        }
