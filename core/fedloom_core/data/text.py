"""From a path to its format, and to the text that it holds."""

import contextlib
import gzip
import io
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from fedloom_core.errors import FedloomError
from fedloom_core.spec.reading import WHERE_TO_SET

MAX_BYTES = 8 * 2**30

GZIP = b"\x1f\x8b"

Format = Literal["text", "workbook", "parquet", "sqlite"]
_SIGNATURES: dict[bytes, Format] = {
    b"PK\x03\x04": "workbook",
    b"\xd0\xcf\x11\xe0": "workbook",
    b"PAR1\x15": "parquet",
    b"PAR1\x19": "parquet",
    b"SQLite format 3\0": "sqlite",
}
_SET_ENCODING = (
    'save it as CSV in UTF-8, or set `encoding` (such as "windows-1252" or "utf-16") '
    + WHERE_TO_SET
)


class NoRows(FedloomError):
    pass


def signature(path: Path) -> bytes:
    with _opening(path), path.open("rb") as file:
        return file.read(16)


def format_of(path: Path) -> Format:
    """By the first bytes, whatever the name."""
    start = signature(path)
    kinds = [kind for mark, kind in _SIGNATURES.items() if start.startswith(mark)]
    return kinds[0] if kinds else "text"


def read_text(path: Path, encoding: str) -> str:
    """The file's text, with no byte-order mark and every line ended by a line feed."""
    data = _read_bytes(path)
    if data.startswith(tuple(_SIGNATURES)):
        raise FedloomError("only CSV and TSV are read from gzip; unpack it", detail=str(path))
    try:
        text = data.decode(encoding)
    except (ValueError, LookupError) as error:
        message = f"the data file cannot be read as {encoding} text; {_SET_ENCODING}"
        raise FedloomError(message, detail=f"{path}: {error}") from None
    if "\0" in text:
        message = f"the data file is binary, or is not {encoding} text; {_SET_ENCODING}"
        raise FedloomError(message, detail=str(path))
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text.lstrip("\ufeff")


def _read_bytes(path: Path) -> bytes:
    with _opening(path):
        check_size(path.stat().st_size, str(path))
        data = path.read_bytes()
        return _unzip(data, path) if data.startswith(GZIP) else data


@contextlib.contextmanager
def _opening(path: Path) -> Iterator[None]:
    try:
        yield
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        message = "the compressed data file is damaged or cut short; copy it again"
        raise FedloomError(message, detail=f"{path}: {error}") from None
    except FileNotFoundError:
        message = "the data file does not exist; check its path"
        raise FedloomError(message, detail=str(path)) from None
    except (OSError, ValueError) as error:
        message = "the data file cannot be opened; check its path and permissions"
        raise FedloomError(message, detail=f"{path}: {error}") from None


def _unzip(data: bytes, path: Path) -> bytes:
    plain = io.BytesIO()
    with gzip.open(io.BytesIO(data)) as file:
        while chunk := file.read(2**24):
            plain.write(chunk)
            check_size(plain.tell(), str(path))
    return plain.getvalue()


def check_size(size: int, source: str) -> None:
    if size > MAX_BYTES:
        message = f"the data holds over {MAX_BYTES >> 30} GiB; export fewer rows or columns"
        raise FedloomError(message, detail=source)
