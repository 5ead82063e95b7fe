"""The options of a trees job."""

from typing import Self

from pydantic import Field, model_validator

from fedloom_algorithms.vertical.options import VerticalOptions

_ROWS_TO_STOP_EARLY = 5000  # with fewer, a tenth of them is too noisy a judge


class Options(VerticalOptions):
    trees: int = Field(100, ge=1, le=5000)
    depth: int = Field(3, ge=1, le=10)
    learning_rate: float = Field(0.1, gt=0, le=1)
    l2: float = Field(1.0, ge=0, le=1e12)
    bins: int = Field(32, ge=2, le=256)
    row_share: float = Field(1.0, gt=0, le=1)
    column_share: float = Field(1.0, gt=0, le=1)
    top_share: float = Field(0.0, ge=0, lt=1)  # of rows: the largest gradients, always sampled
    patience: int | None = Field(None, ge=0)

    @model_validator(mode="after")
    def _top_is_within_the_sample(self) -> Self:
        if self.top_share and not self.top_share < self.row_share < 1:
            raise ValueError("`top_share` is a part of `row_share`; set both, such as 0.2 and 0.3")
        return self

    def patience_on(self, rows: int) -> int:
        return 10 * (rows >= _ROWS_TO_STOP_EARLY) if self.patience is None else self.patience
