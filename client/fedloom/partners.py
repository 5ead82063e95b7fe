"""`fedloom datasets`: what partners have offered you."""

from dataclasses import dataclass
from pathlib import Path

from fedloom.inputs import PathLike
from fedloom.node_client import NodeClient


@dataclass(frozen=True)
class Dataset:
    """A partner that gave no answer has one with an empty `name`, and the reason as its `note`."""

    party: str
    name: str
    id: tuple[str, ...]  # the columns to match on
    labels: tuple[str, ...]  # the columns that are offered only as labels
    columns: tuple[str, ...]  # the columns that are offered as features
    note: str  # why columns are not listed, if they are not


def datasets(*, node: PathLike) -> list[Dataset]:
    """The datasets and columns that your partners offer you, asked through your running node."""
    with NodeClient.at(Path(node)) as client:
        return [
            Dataset(d.party, d.name, tuple(d.id), tuple(d.labels), tuple(d.columns), d.note)
            for d in client.datasets()
        ]
