"""The `[options]` of a horizontal job."""

from typing import Annotated, Literal

from pydantic import Field

from fedloom_algorithms.blocks.hold_out import HoldOut
from fedloom_core.errors import FedloomError
from fedloom_core.spec.job import AnyCase

_FEWEST_STEPS, _MOST_STEPS = 20, 200
_PATIENCE = 10
# Options that belong to one algorithm.
_OWNERS = {
    "personal_layers": "fedper",
    "hessian": "per-fedavg",
    "share": "fedgen",
    "generator_weight": "fedgen",
}


class Options(HoldOut):
    rounds: int = Field(100, ge=1, le=1_000_000)
    patience: int | None = Field(None, ge=0)
    parties_per_round: int | None = Field(None, ge=1)
    quorum: int | None = Field(None, ge=1)
    deadline: float | None = Field(None, gt=0)
    aggregation: Annotated[Literal["masked", "paillier", "plain"], AnyCase] = "masked"
    key_bits: Literal[2048, 3072, 4096] = 2048

    steps: int | None = Field(None, ge=0)
    epochs: int | None = Field(None, ge=1)
    batch_size: int = Field(32, ge=0)  # 0 is all rows
    learning_rate: float = Field(0.05, gt=0, le=1e6)
    clip: float = Field(10.0, ge=0)
    proximal: float = Field(0.0, ge=0)
    server: Annotated[Literal["mean", "momentum", "adam"], AnyCase] = "mean"
    server_rate: float | None = Field(None, gt=0)

    adapt_steps: int | None = Field(None, ge=0)
    adapt_rate: float | None = Field(None, gt=0, le=1e6)
    personal_layers: int = Field(1, ge=1)
    hessian: Annotated[Literal["exact", "finite-difference", "none"], AnyCase] = "exact"
    share: Annotated[Literal["all", "head"], AnyCase] = "all"
    generator_weight: float = Field(1.0, ge=0)

    alone: bool = True
    seed: int = 0
    device: str = "cpu"

    def settled(self, algorithm: str, parties: int) -> Options:
        """With every default that depends on the parties written out."""
        for name in self.model_fields_set & _OWNERS.keys():
            if _OWNERS[name] != algorithm:
                raise FedloomError(f"options: `{name}` is for `{_OWNERS[name]}` jobs; remove it")
        if self.steps is not None and self.epochs is not None:
            raise FedloomError("options: `steps` and `epochs` both set the local work; keep one")
        called = min(self.parties_per_round or parties, parties)
        majority = called // 2 + 1
        quorum = self.quorum or min(max(3, majority), called)
        least = 1 if self.aggregation == "plain" else max(2, majority)
        if not least <= quorum <= called:
            cure = f"set `quorum` to between {least} and {called}"
            raise FedloomError(
                f"options: `{self.aggregation}` rounds of {called} cannot close at {quorum}; "
                + (cure if least <= called else "raise `parties_per_round`")
            )
        # Figures from different parties each round cannot be compared.
        patience = _PATIENCE * (called == parties) if self.patience is None else self.patience
        return self.model_copy(update={"quorum": quorum, "patience": patience})

    def local_steps(self, rows: int) -> int:
        epoch = max(rows // (self.batch_size or rows), 1)
        if self.steps is not None:
            return self.steps
        return epoch * self.epochs if self.epochs else min(max(epoch, _FEWEST_STEPS), _MOST_STEPS)

    @property
    def threshold(self) -> int:
        assert self.quorum
        return self.quorum
