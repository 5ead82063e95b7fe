"""What a party's owner gets from pvFed: the better of two models, its scores, and both figures."""

import numpy as np

from fedloom_algorithms.nn.holdings import Holdings
from fedloom_algorithms.nn.own import OwnNetwork
from fedloom_algorithms.nn.stored import part_of
from fedloom_algorithms.pvfed.learner import Learner
from fedloom_algorithms.pvfed.model import Heads
from fedloom_algorithms.pvfed.options import Options
from fedloom_core.data.writer import write_csv
from fedloom_core.runtime.seat import Report, Seat
from fedloom_core.store.files import replacing


def finish(
    seat: Seat, rows: Holdings, model: OwnNetwork, learner: Learner, options: Options
) -> Report:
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

    def measure(heads: Heads, part: int) -> dict[str, float]:
        known, y = schema.targets(files[part])
        return schema.measure(y, heads.outputs(features[part], files[part].ids)[0][known])

    metrics = {"train": measure(kept, 0)}
    if judged := len(schema.targets(rows.held_out)[0]):
        compared = {"validation": kept, "pvfed": together, "alone": alone}
        metrics |= {name: measure(heads, 1) for name, heads in compared.items()}
    if lost := len(rows.held_out) - judged:
        seat.tell(f"Validation rows whose class the model lacks are left out: {lost:,}.")

    ids = [key for file in files for key in file.ids]
    names = ["train", "validation", *["unlabelled"] * len(rows.unlabelled)]
    split = [name for name, file in zip(names, files, strict=True) for _ in file.ids]
    outputs = kept.outputs(np.vstack(features), ids)[0]
    with replacing(seat.results / "scores.csv") as path:
        write_csv(path, {"id": ids, "split": split, **schema.columns(outputs)})
    part = part_of(network, rows.train.ids, schema.examples(rows.train), outputs, *kept.files)
    return Report(len(together.ids), metrics, {"kept": "alone" if kept is alone else "pvfed"}, part)
