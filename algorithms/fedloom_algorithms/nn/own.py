"""A network that one party trains on its own rows, with an encoding of its own."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from fedloom_algorithms.nn.architectures import Blueprint
from fedloom_algorithms.nn.form import Form, Task
from fedloom_algorithms.nn.holdings import tell_unused_columns
from fedloom_algorithms.nn.network import Network, seeded, usable_device
from fedloom_algorithms.nn.schema import Schema
from fedloom_algorithms.nn.settings import LocalTraining, ModelSettings
from fedloom_algorithms.nn.source import Source
from fedloom_algorithms.nn.statistics import own_schema
from fedloom_algorithms.nn.stored import Manifest
from fedloom_core.runtime.seat import Seat

STOPPING_SHARE = 0.125  # of the training rows


def schema_for(
    seat: Seat,
    train: Source,
    others: Sequence[Source],
    model: ModelSettings,
    task: Task | None = None,
) -> Schema:
    """The `others` are only checked: neither their values nor their labels shape it."""
    form = Form.of(train, task or seat.party.task, model.scale)
    for rows in filter(len, others):
        Form.of(replace(rows, labels=None), None, model.scale)
    schema = own_schema(train, form, seat.offer.guards.min_category_rows)
    tell_unused_columns(seat, train, schema, "constant, or different on most rows")
    return schema


@dataclass(frozen=True)
class OwnNetwork:
    blueprint: Blueprint
    network: Network

    @classmethod
    def build(
        cls,
        seat: Seat,
        schema: Schema,
        sample: Source,
        model: ModelSettings,
        options: LocalTraining,
    ) -> OwnNetwork:
        """A model that does not fit the data, or has no extractor, is refused here."""
        blueprint = Blueprint.of(model, seat.offers)
        device = usable_device(seat.offers.device or options.device)

        def build() -> Network:
            network, x = blueprint.network(schema, device), schema.inputs(sample)[:2]
            network.prepare(x)
            network.extract(x)
            return network

        return cls(blueprint, seeded(f"{options.seed} {seat.name} weights", build).result())

    def save(self, seat: Seat, options: LocalTraining) -> None:
        Manifest.of(seat, options, self.blueprint, self.network).save(seat.results, self.network)
