"""`node.toml`: the datasets that a node's owner offers, to whom, and on what conditions."""

from pathlib import Path

from pydantic import Field

from fedloom_core.spec.settings import Settings, read_toml

NODE_FILE = "node.toml"
LOWERING_A_GUARD = f"Only its owner can lower this guard: in {NODE_FILE}, or with `run --guard`"


class Guards(Settings):
    """Limits that protect this dataset. Only its owner can change them; docs/threat-model.md."""

    min_rows: int = Field(200, ge=1)
    rows_per_column: float = Field(10, ge=0)
    class_rows_per_column: float = Field(4, ge=0)
    min_category_rows: int = Field(10, ge=1)
    max_leverage: float = Field(0.9, gt=0, le=1)
    min_columns: int = Field(2, ge=1)
    rows_per_guest_column: float = Field(2, ge=0)


class Offer(Settings):
    path: Path | None = None  # may come from the command line instead
    members: list[str] | None = None  # None: the whole federation
    leave: list[str] = Field(default_factory=list)
    # What jobs may use each column for. Where one is not given, the job says.
    id: str | None = None
    labels: list[str] | None = None  # these are never features
    features: list[str] | None = None
    guards: Guards = Field(default_factory=lambda: Guards.model_validate({}))


class _NodeFile(Settings):
    data: dict[str, Offer] = Field(default_factory=dict)


def load_offers(folder: Path, given: dict[str, Path]) -> dict[str, Offer]:
    """The file's offers, with the paths that were `given` on the command line."""
    file = folder / NODE_FILE
    listed = _NodeFile.parse(read_toml(file) if file.exists() else {}, str(file)).data
    paths = {name: folder / o.path.expanduser() for name, o in listed.items() if o.path} | given
    return {
        name: listed.get(name, Offer()).model_copy(update={"path": path.resolve()})
        for name, path in paths.items()
    }
