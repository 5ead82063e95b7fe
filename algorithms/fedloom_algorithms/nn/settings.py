"""The `[model]` of a neural job."""

from importlib.util import find_spec
from typing import Annotated, Literal

from pydantic import Field

from fedloom_algorithms.blocks.hold_out import HoldOut
from fedloom_core.errors import FedloomError
from fedloom_core.spec.job import AnyCase, Job
from fedloom_core.spec.settings import Settings

BUILT_IN = ("linear", "mlp", "cnn")
Loss = Literal["cross-entropy", "squared", "absolute", "huber"]
Widths = Annotated[list[Annotated[int, Field(ge=1, le=1 << 20)]], Field(max_length=64)]


class ModelSettings(Settings):
    kind: str | None = None  # built in, or a name that the node offers
    hidden: Widths | None = None
    channels: Widths = Field(default_factory=lambda: [16, 32])
    activation: Annotated[Literal["relu", "elu", "tanh"], AnyCase] = "relu"
    batch_norm: bool = False
    loss: Annotated[Loss, AnyCase] | None = None  # by default, as fits the label
    scale: bool = True  # whether arrays are standardised

    @classmethod
    def of_party(cls, job: Job, party: str) -> ModelSettings:
        """Its own [parties.NAME.model], over the job's [model]."""
        own = cls.parse(job.parties[party].model, f"parties.{party}.model")
        shared = cls.parse(job.model, "model")
        return shared.model_copy(update=own.model_dump(exclude_unset=True))

    @property
    def offered(self) -> str | None:
        return self.kind if self.kind and self.kind.strip().lower() not in BUILT_IN else None


class LocalTraining(HoldOut):
    """The options of a job in which each party first trains a network of its own."""

    epochs: int = Field(20, ge=1, le=10_000)
    batch_size: int | None = Field(None, ge=2)
    learning_rate: float = Field(0.005, gt=0, le=10)
    seed: int = 0
    device: str = "cpu"


def require_torch() -> None:
    if not (find_spec("torch") and find_spec("safetensors")):
        raise FedloomError(
            "neural jobs need PyTorch, which is not installed there; install fedloom with its "
            "`torch` extra, or run `pip install torch safetensors`"
        )


def refuse_scoring_job(job: Job) -> None:
    if job.trained_by:
        raise FedloomError("a network scores on its own; run `fedloom predict` on its folder")
