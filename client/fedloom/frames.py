"""pandas and polars frames as data. Each party's process reads its own from a private file."""

import contextlib
import sys
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fedloom_core.errors import FedloomError

if TYPE_CHECKING:
    import polars as pl

_FRAMES = (("polars", "DataFrame"), ("polars", "LazyFrame"), ("pandas", "DataFrame"))


def is_frame(value: object) -> bool:
    """Whoever has a frame has imported its library."""
    return any(isinstance(value, getattr(sys.modules.get(lib), kind, ())) for lib, kind in _FRAMES)


@contextlib.contextmanager
def on_disk(given: Any) -> Iterator[Any]:
    """The same frame or mapping, with each frame replaced by the path of a temporary file."""
    with contextlib.ExitStack() as stack:

        def stored(value: Any) -> Any:
            if isinstance(value, Mapping):
                return {key: stored(inner) for key, inner in value.items()}
            if not is_frame(value):
                return value
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="fedloom-"))
            return _write(value, Path(folder) / "frame.parquet")

        yield stored(given)


def _write(frame: Any, path: Path) -> Path:
    import polars as pl

    from fedloom_core.data.typed import spelt

    try:
        table = frame.lazy().collect() if isinstance(frame, pl.DataFrame | pl.LazyFrame) else None
        columns = _from_pandas(frame) if table is None else table.get_columns()
        storable = [spelt(c).alias(c.name) if c.dtype == pl.Object else c for c in columns]
        pl.DataFrame(storable).write_parquet(path, compression="lz4")
    except (pl.exceptions.PolarsError, OSError) as error:
        message = "the frame cannot be saved to a temporary file; check its columns and free space"
        raise FedloomError(message, detail=str(error)) from None
    return path


def _from_pandas(frame: Any) -> list[pl.Series]:
    """Column by column, since `polars.from_pandas` needs pyarrow. A named index is a column."""
    import numpy as np
    import polars as pl

    from fedloom_core.data.header import check_names
    from fedloom_core.data.typed import series_of

    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(levels) if levels else frame
    check_names([str(name).strip() for name in frame.columns], "the frame")
    columns = []
    for name, cells in frame.items():
        if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "biuf":
            columns.append(pl.Series(str(name), cells.to_numpy(), nan_to_null=True))
        else:
            values = cells.astype(object).where(cells.notna(), None).tolist()
            plain = [v.item() if isinstance(v, np.generic) else v for v in values]
            columns.append(series_of(str(name), plain))
    return columns
