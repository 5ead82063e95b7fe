"""How numbers and metrics are spelt on a page."""

import json
import math
from collections.abc import Iterator, Mapping

from fedloom_core.report.exhibits import Bar, Cell, Share

_METRICS = {
    "auc": "AUC",
    "log_loss": "Log loss",
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R²",
    "ks": "KS",
}
_NO_VALUE = "–"
_MOST_NAMES = 8


def metric_name(key: str) -> str:
    return _METRICS.get(key, key.replace("_", " ").capitalize())


def at_most(count: int, lines: list[str]) -> list[str]:
    return lines[:count] + [f"And {len(lines) - count:,} more."] * (len(lines) > count)


def few_names(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMES:,} more" if len(names) > _MOST_NAMES else ""
    return ", ".join(names[:_MOST_NAMES]) + more


def headline(metrics: Mapping[str, Mapping[str, float]]) -> str:
    """The one validation figure that a list of models shows, if there is any."""
    figures = metrics.get("validation", {})
    name = next(filter(figures.__contains__, ("auc", "accuracy", "rmse")), None)
    return f"{metric_name(name)} {figures[name]:,.4f}" if name else ""


def settings_of(settings: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Nested settings, each with a dotted name."""
    for name, value in settings.items():
        if isinstance(value, Mapping):
            yield from settings_of(value, f"{prefix}{name}.")
        else:
            yield prefix + name, json.dumps(value, ensure_ascii=False, default=str)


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
