"""What a party's owner gets from a horizontal job."""

from dataclasses import fields, replace
from typing import Any

import numpy as np

from fedloom_algorithms.blocks.overview import course, overview, together_and_alone
from fedloom_algorithms.horizontal.learner import Learner
from fedloom_algorithms.horizontal.progress import Round
from fedloom_algorithms.nn.architectures import Blueprint
from fedloom_algorithms.nn.holdings import Holdings, tell_unused_columns
from fedloom_algorithms.nn.judging import judge
from fedloom_algorithms.nn.schema import Schema
from fedloom_algorithms.nn.stored import Manifest, part_of, save_tensors
from fedloom_core.arrays import Singles
from fedloom_core.data.reader import NoRows
from fedloom_core.data.writer import write_csv
from fedloom_core.errors import FedloomError
from fedloom_core.report.exhibits import Bullets, Exhibit, Section
from fedloom_core.runtime.seat import Report, Seat
from fedloom_core.store.files import replacing

SHARED = "shared.safetensors"


def tell_what_is_unused(seat: Seat, own: Holdings, schema: Schema, usable_rows: int) -> None:
    why = "constant, different on most rows, or not held by most parties"
    tell_unused_columns(seat, own.train, schema, why)
    if not usable_rows:
        raise NoRows("none of its rows has a class that the others agreed on; check its labels")
    if lost := len(own.train) + len(own.held_out) - usable_rows:
        seat.tell(f"Rows whose class the model lacks are left out: {lost:,}.")


def without_model(seat: Seat, facts: dict[str, Any]) -> Report:
    history = facts["history"]
    with replacing(seat.results / "history.csv") as path:
        columns = {f.name: [row[f.name] for row in history] for f in fields(Round)}
        write_csv(
            path, {n: [v if v is None else f"{v:.7g}" for v in c] for n, c in columns.items()}
        )
    told = {"rounds": len(history), "absences": facts["notes"]}
    if facts["best_round"]:
        told["best_round"] = facts["best_round"]

    def sections() -> list[Section]:
        why = "Its rows could not be used, so it has no model."
        return [overview(_counts(facts), {}, {}, why), _rounds(facts)]

    return Report(rows=facts["rows"], facts=told, sections=sections)


def finish(
    seat: Seat, learner: Learner, blueprint: Blueprint, final: Singles, facts: dict[str, Any]
) -> Report:
    network, schema, options = learner.network, learner.network.schema, learner.options
    learner.sharing.write(final)
    if learner.adapts or learner.sharing.personal:
        shared = [
            name for name in network.module.state_dict() if name not in learner.sharing.personal
        ]
        save_tensors(seat.results / SHARED, network.snapshot(shared))
    learner.adapt()
    if not network.w.isfinite().all():
        raise FedloomError("adapting the model to its rows diverged; lower `adapt_rate`")
    Manifest.of(seat, options, blueprint, network).save(seat.results, network)

    outputs = network.outputs(learner.train.x)
    part = part_of(network, [], learner.train, outputs)
    held_out, compared = learner.held_out, {}
    if len(held_out):
        compared["validation"] = network.outputs(held_out.x)
    if len(held_out) and options.alone:
        fresh = blueprint.network(schema, network.device)
        fresh.prepare(learner.train.x[:2])
        called = min(1, (options.parties_per_round or np.inf) / len(seat.job.parties))
        replace(learner, network=fresh).train_alone(max(round(options.rounds * called), 1))
        compared["alone"] = fresh.outputs(held_out.x)
    metrics = {"train": schema.measure(learner.train.y, outputs)}
    metrics |= {name: schema.measure(held_out.y, given) for name, given in compared.items()}

    def sections() -> list[Section]:
        models = together_and_alone(seat.name)
        own = {"Its training rows": len(learner.train), "Its validation rows": len(held_out)}
        judged = {models[key]: given for key, given in compared.items()} or {"Together": outputs}
        y = held_out.y if compared else learner.train.y
        caption = f"Alone, {seat.name} trains the same network on its own rows only."
        return [
            overview(_counts(facts) | own, metrics, models, caption),
            judge(schema, y, judged, held_out=bool(compared)),
            _rounds(facts),
        ]

    report = without_model(seat, facts)
    classes = {"classes": list(schema.classes)} if schema.classes else {}
    positive = {"positive_class": schema.classes[1]} if len(schema.classes) == 2 else {}
    return Report(report.rows, metrics, report.facts | classes | positive, part, sections)


def _counts(facts: dict[str, Any]) -> dict[str, int]:
    return {"Rounds": len(facts["history"]), "Training rows in all": facts["rows"]}


def _rounds(facts: dict[str, Any]) -> Section:
    def chart(title: str, label: str, caption: str, **columns: str) -> list[Exhibit]:
        series = {name: [row[key] for row in facts["history"]] for key, name in columns.items()}
        is_known = any(value is not None for values in series.values() for value in values)
        return [course(title, "Round", label, series, caption)] if is_known else []

    among = "Over the rows of all the parties in each round."
    scaled = f"{among} A label that is an amount is standardised."
    exhibits = [
        *chart("Loss", "Loss", scaled, train_loss="Training", validation_loss="Validation"),
        *chart("Accuracy", "Validation accuracy", among, validation_accuracy="All"),
    ]
    if len({row["parties"] for row in facts["history"]}) > 1:
        exhibits += chart("Attendance", "Parties", "", parties="Parties that took part")
    if facts["notes"]:
        exhibits.append(Bullets("Absences", facts["notes"]))
    kept = f"The model is that of round {facts['best_round']}, which had the best validation loss."
    return Section("Training", exhibits, kept if facts["best_round"] else "")
