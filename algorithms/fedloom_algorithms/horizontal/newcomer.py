"""Making a shared model one's own, for a party that took no part in training it."""

from pathlib import Path

import torch

from fedloom_algorithms.horizontal.declaration import TITLES
from fedloom_algorithms.horizontal.learner import Learner
from fedloom_algorithms.horizontal.options import Options
from fedloom_algorithms.horizontal.results import SHARED
from fedloom_algorithms.nn.form import Form
from fedloom_algorithms.nn.holdings import divide
from fedloom_algorithms.nn.stored import WEIGHTS, Manifest, load_tensors, part_of, save_tensors
from fedloom_core.errors import FedloomError
from fedloom_core.runtime.seat import Report
from fedloom_core.spec.offer import Offer

_NEW_LAYER_STEPS, _FINE_TUNING_STEPS = 200, 5


def adapt(
    model: Path, offer: Offer, out: Path, steps: int | None, validation: float | None
) -> Report:
    """Personal layers start anew: another party's were fitted to its rows."""
    manifest = Manifest.load(model)
    if manifest.algorithm not in TITLES:
        raise FedloomError(f"a `{manifest.algorithm}` model cannot be adapted; use `predict`")
    schema, options = manifest.data, Options.parse(manifest.options, str(model))
    source = manifest.read(offer, labelled=True)
    if source.labels is None:
        raise FedloomError("adapting needs labels; name their column or array as in training")
    Form.of(source := source.labelled(), schema.form.task, scale=True)
    share = options.validation if validation is None else validation
    train, held_out = map(schema.examples, divide(source, share, options.seed))
    if not len(train):
        raise FedloomError("there are no training rows with a label that the model knows; add some")

    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(options.seed % 2**63)
        network = manifest.blueprint.network(schema, torch.device("cpu"))
        network.prepare(train.x[:2])
        learner = Learner(network, manifest.algorithm, options, train, held_out)
        shared = load_tensors(model / (SHARED if (model / SHARED).exists() else WEIGHTS))
        network.restore(shared)
        metrics = (
            {"shared": network.measure(held_out)}
            if len(held_out) and not learner.sharing.personal
            else {}
        )
        default = (
            _NEW_LAYER_STEPS if learner.sharing.personal else learner.adapts or _FINE_TUNING_STEPS
        )
        learner.adapt(default if steps is None else steps)
    if not network.w.isfinite().all():
        raise FedloomError("adapting diverged; check the data, or use fewer steps")
    save_tensors(out / SHARED, shared)
    manifest.save(out, network)
    metrics["train"] = network.measure(train)
    if len(held_out):
        metrics["validation"] = network.measure(held_out)
    part = part_of(network, [], train, network.outputs(train.x))
    return Report(len(train), metrics, part=part)
