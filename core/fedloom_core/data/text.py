"""From a path to the text that it holds."""

import gzip
import io
import zlib
from pathlib import Path

from fedloom_core.errors import FedloomError

MAX_BYTES = 8 * 2**30

_OTHER_FORMATS = {
    b"PK\x03\x04": "an Excel workbook or a zip archive",
    b"\xd0\xcf\x11\xe0": "an Excel workbook",
    b"PAR1\x15": "a Parquet file",
}
_SET_ENCODING = (
    "save it as CSV in UTF-8, or set `encoding` under this party's table in the job file "
    '(such as "windows-1252" or "utf-16")'
)


def read_text(path: Path, encoding: str) -> str:
    """The file's text, with no byte-order mark and every line ended by a line feed."""
    data = _read_bytes(path)
    for signature, kind in _OTHER_FORMATS.items():
        if data.startswith(signature):
            raise FedloomError(f"the data file is {kind}; save the table as CSV", detail=str(path))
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
    try:
        _check_size(path.stat().st_size, path)
        data = path.read_bytes()
        return _unzip(data, path) if data.startswith(b"\x1f\x8b") else data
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
            _check_size(plain.tell(), path)
    return plain.getvalue()


def _check_size(size: int, path: Path) -> None:
    if size > MAX_BYTES:
        message = f"the data file holds over {MAX_BYTES >> 30} GiB; export fewer rows or columns"
        raise FedloomError(message, detail=str(path))
