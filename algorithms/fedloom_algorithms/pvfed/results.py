"""What a party's owner gets from pvFed: the better of two models, its scores, and both figures."""

import numpy as np

from fedloom_algorithms.blocks.overview import course, overview
from fedloom_algorithms.nn.holdings import Holdings
from fedloom_algorithms.nn.judging import judge
from fedloom_algorithms.nn.own import OwnNetwork
from fedloom_algorithms.nn.stored import part_of
from fedloom_algorithms.pvfed.learner import Learner
from fedloom_algorithms.pvfed.model import Heads
from fedloom_algorithms.pvfed.options import Options
from fedloom_core.arrays import Floats
from fedloom_core.data.writer import write_csv
from fedloom_core.report.exhibits import Section
from fedloom_core.runtime.seat import Report, Seat
from fedloom_core.store.files import replacing


def finish(
    seat: Seat,
    rows: Holdings,
    model: OwnNetwork,
    learner: Learner,
    options: Options,
    losses: list[tuple[float, float]],
) -> Report:
    """`losses` has each round's, with the global vectors and alone."""
    network, schema = model.network, model.network.schema
    together, alone = learner.together, Heads(learner.together.own)
    kept = together if learner.joint_loss < learner.alone_loss else alone
    if kept is alone:
        seat.tell(
            "The global vectors did not help it, so it keeps the model that it trained alone."
        )
    model.save(seat, options)
    kept.save(seat.results)

    files = [rows.train, rows.held_out, *rows.unlabelled]
    features = [network.extract(schema.inputs(file)) for file in files]

    known, y = zip(*map(schema.targets, files[:2]), strict=True)

    def labelled_outputs(heads: Heads, part: int) -> Floats:
        return np.asarray(heads.outputs(features[part], files[part].ids)[0][known[part]])

    choice, compared = "alone" if kept is alone else "pvfed", {}
    metrics = {"train": schema.measure(y[0], on_train := labelled_outputs(kept, 0))}
    if judged := len(y[1]):
        compared = {"pvfed": labelled_outputs(together, 1), "alone": labelled_outputs(alone, 1)}
        figures = {name: schema.measure(y[1], given) for name, given in compared.items()}
        metrics |= {"validation": figures[choice], **figures}
    if lost := len(rows.held_out) - judged:
        seat.tell(f"Validation rows whose class the model lacks are left out: {lost:,}.")

    ids = [key for file in files for key in file.ids]
    names = ["train", "validation", *["unlabelled"] * len(rows.unlabelled)]
    split = [name for name, file in zip(names, files, strict=True) for _ in file.ids]
    outputs = kept.outputs(np.vstack(features), ids)[0]
    with replacing(seat.results / "scores.csv") as path:
        write_csv(path, {"id": ids, "split": split, **schema.columns(outputs)})
    part = part_of(network, rows.train.ids, schema.examples(rows.train), outputs, *kept.files)
    joint, own = ([pair[k] for pair in losses] for k in (0, 1))

    def sections() -> list[Section]:
        names = {"pvfed": "With pvFed", "alone": f"{seat.name} alone"}
        models = {choice: f"{names[choice]} (kept)"} | {k: names[k] for k in names if k != choice}
        counts = {"Ids matched": len(together.ids), "Training rows": len(y[0])}
        shown = {models[k]: compared[k] for k in models} if judged else {models[choice]: on_train}
        caption = "The best so far, on the matched rows that it set aside to choose a model by."
        curves = {names["pvfed"]: joint, names["alone"]: own}
        return [
            overview(counts | {"Validation rows": judged}, metrics, models),
            judge(schema, y[1] if judged else y[0], shown, held_out=bool(judged)),
            Section("Training", [course("Loss", "Round", "Loss", curves, caption)]),
        ]

    facts = {"kept": choice, "rounds": len(losses), "losses": joint, "alone_losses": own}
    return Report(len(together.ids), metrics, facts, part, sections)
