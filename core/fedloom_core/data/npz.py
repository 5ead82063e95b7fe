"""Arrays in a .npz file: inputs, and perhaps labels and ids. Nothing is unpickled."""

import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fedloom_core.data.names import Names
from fedloom_core.data.text import MAX_BYTES
from fedloom_core.errors import FedloomError

_LABELS = ("y", "labels", "label")


def is_npz(path: Path) -> bool:
    return path.suffix.lower() == ".npz"


def label_array(path: Path) -> str | None:
    """The name of the file's labels, if it holds arrays and has some."""
    if not (is_npz(path) and zipfile.is_zipfile(path)):
        return None
    with np.load(path, allow_pickle=False) as file:
        return next(filter(Names(list(file), str(path)).__contains__, _LABELS), None)


def read_npz(path: Path) -> dict[str, NDArray[Any]]:
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(entry.file_size for entry in archive.infolist())
        if size > MAX_BYTES:
            message = f"the arrays take over {MAX_BYTES >> 30} GiB; offer a torch dataset instead"
            raise FedloomError(message, detail=str(path))
        with np.load(path, allow_pickle=False) as file:
            return {name: np.asarray(file[name]) for name in file}
    except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        message = "the .npz file cannot be read; save plain arrays in it with numpy.savez"
        raise FedloomError(message, detail=f"{path}: {error}") from None


@dataclass(frozen=True)
class ArrayNames:
    x: str
    y: str | None
    id: str | None

    @classmethod
    def find(
        cls, arrays: dict[str, NDArray[Any]], x: str | None, y: str | None, id: str, source: str
    ) -> ArrayNames:
        """Unless it is named, x is `x` or else the only array with two axes or more."""
        names = Names(list(arrays), source)
        y = y or next((name for name in _LABELS if name in names), None)
        y = y and names.find(y)
        wide = [name for name, array in arrays.items() if array.ndim > 1 and name != y]
        x = names.find(x or ("x" if "x" in names or len(wide) != 1 else wide[0]))
        found = cls(x, y, names.find(id) if id != "id" or id in names else None)
        used = [arrays[name] for name in (found.x, found.y, found.id) if name]
        if len({array.shape[:1] for array in used}) > 1 or not used[0].ndim:
            message = "the arrays differ in their number of rows; give each one row an example"
            raise FedloomError(message, detail=f"{source}: {[array.shape for array in used]}")
        return found
