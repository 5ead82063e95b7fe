"""The `[options]` of a regression job."""

from pydantic import Field

from fedloom_algorithms.vertical.options import VerticalOptions
from fedloom_core.spec.job import Keyword


class Options(VerticalOptions):
    protocol: Keyword | None = None  # the plan chooses one
    l2: float = Field(1.0, ge=0, le=1e12)
    epochs: int | None = Field(None, ge=1, le=1000)
    # Either of these asks for plain gradient descent in place of L-BFGS.
    batch_size: int | None = Field(None, ge=1)
    learning_rate: float | None = Field(None, gt=0)

    @property
    def rows_per_batch(self) -> int | None:
        return self.batch_size

    @property
    def descends(self) -> bool:
        return self.batch_size is not None or self.learning_rate is not None

    @property
    def most_epochs(self) -> int:
        return self.epochs or (10 if self.descends else 500)
