"""A host's guard on which rows it trains on."""

import math

from fedloom_core.errors import FedloomError
from fedloom_core.spec.offer import LOWERING_A_GUARD, Guards


def check_batch_rows(rows: int, guest_width: int, limits: Guards) -> None:
    """Over few rows, the guest's gradient gives each row's residual, and so the host's score.
    Scores under many different weights show the host's columns."""
    least = max(limits.min_rows, math.ceil(limits.rows_per_guest_column * guest_width))
    if rows < least:
        raise FedloomError(
            f"training needs at least {least:,} rows in a batch against a guest with "
            f"{guest_width} encoded columns, or the gradients would show this party's columns. "
            f"Use more rows, or fewer of the guest's columns. {LOWERING_A_GUARD}"
        )
