"""The `[model]` of a neural job."""

from importlib.util import find_spec
from typing import Annotated, Literal

from pydantic import Field

from fedloom_core.errors import FedloomError
from fedloom_core.spec.job import AnyCase
from fedloom_core.spec.settings import Settings

BUILT_IN = ("linear", "mlp", "cnn")
Widths = Annotated[list[Annotated[int, Field(ge=1, le=1 << 20)]], Field(max_length=64)]


class ModelSettings(Settings):
    kind: str | None = (
        None  # built in, or a name that the node offers; by default, as fits the data
    )
    hidden: Widths | None = None
    channels: Widths = Field(default_factory=lambda: [16, 32])
    activation: Annotated[Literal["relu", "elu", "tanh"], AnyCase] = "relu"
    batch_norm: bool = False
    scale: bool = True  # whether arrays are standardised

    @property
    def offered(self) -> str | None:
        return self.kind if self.kind and self.kind.strip().lower() not in BUILT_IN else None


def require_torch() -> None:
    if not (find_spec("torch") and find_spec("safetensors")):
        raise FedloomError(
            "neural jobs need PyTorch, which is not installed there; install fedloom with its "
            "`torch` extra, or run `pip install torch safetensors`"
        )
