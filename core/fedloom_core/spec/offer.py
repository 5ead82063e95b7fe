"""`node.toml`: the datasets that a node's owner offers, to whom, and on what conditions."""

from collections.abc import Mapping
from pathlib import Path

from pydantic import Field

from fedloom_core.spec.online import Online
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
    loader: str | None = None  # module:function, in place of a path
    members: list[str] | None = None  # None: the whole federation
    leave: list[str] = Field(default_factory=list)
    # What jobs may use each column for. Where one is not given, the job says.
    id: str | None = None
    labels: list[str] | None = None  # these are never features
    features: list[str] | None = None
    guards: Guards = Field(default_factory=lambda: Guards.model_validate({}))


class Offers(Settings):
    """All of the file."""

    data: dict[str, Offer] = Field(default_factory=dict)
    models: dict[str, str] = Field(default_factory=dict)  # module:function, by name
    code: Path = Path()  # where modules are looked for, beside those installed
    device: str | None = None  # in place of the job's
    online: Online | None = None

    @classmethod
    def load(cls, folder: Path, given: Mapping[str, Path]) -> "Offers":
        """With the paths that were `given` on the command line."""
        file = folder / NODE_FILE
        offers = cls.parse(read_toml(file) if file.exists() else {}, str(file))
        listed = offers.data
        paths = {name: folder / o.path.expanduser() for name, o in listed.items() if o.path}
        data = {name: offer for name, offer in listed.items() if offer.loader} | {
            name: listed.get(name, Offer()).model_copy(update={"path": path.resolve()})
            for name, path in {**paths, **given}.items()
        }
        return offers.model_copy(update={"data": data, "code": (folder / offers.code).resolve()})
