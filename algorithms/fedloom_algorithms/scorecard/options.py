"""The options of a scorecard job, beyond those of its regression."""

import math

from pydantic import Field

from fedloom_algorithms.regression.options import Options as RegressionOptions


class Options(RegressionOptions):
    bins: int = Field(20, ge=2, le=256)  # before merging
    min_bin_share: float = Field(0.05, ge=0, le=0.5)
    min_information: float = Field(0.02, ge=0)
    base_score: float = 600
    base_odds: float = Field(50, gt=0)  # against the positive class, at the base score
    points_to_double: float = Field(20, gt=0)
    reasons: int = Field(0, ge=0, le=10)

    @property
    def points(self) -> tuple[float, float]:
        """At even odds, and for each unit of the positive class's log odds."""
        per_unit = self.points_to_double / math.log(2)
        return self.base_score - per_unit * math.log(self.base_odds), -per_unit
