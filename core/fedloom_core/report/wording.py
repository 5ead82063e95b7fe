"""How numbers and metrics are spelt on a page."""

import math

from fedloom_core.report.exhibits import Bar, Cell, Share

_METRICS = {"auc": "AUC", "log_loss": "Log loss", "rmse": "RMSE", "mae": "MAE", "r2": "R²"}
_NO_VALUE = "–"


def metric_name(key: str) -> str:
    return _METRICS.get(key, key.replace("_", " ").capitalize())


def at_most(count: int, lines: list[str]) -> list[str]:
    return lines[:count] + [f"And {len(lines) - count:,} more."] * (len(lines) > count)


def spelt(cell: Cell) -> str:
    """Fractions keep at least four significant digits."""
    match cell:
        case str():
            return cell
        case int():
            return f"{cell:,}"
        case Bar(value):
            return spelt(value)
        case Share(value) if math.isfinite(value):
            return f"{value:.1%}" if value == 0 or value >= 0.01 else f"{100 * value:.2g}%"
        case float() if math.isfinite(cell):
            return _fraction(cell).replace("-", "−")
    return _NO_VALUE


def _fraction(value: float) -> str:
    if value == 0:
        return "0"
    if not 1e-5 <= abs(value) < 1e12:
        return f"{value:.3e}"
    return f"{value:,.{max(0, 3 - math.floor(math.log10(abs(value))))}f}"
