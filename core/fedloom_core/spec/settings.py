"""Reading settings, with errors that name the setting and suggest the cure."""

import difflib
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from fedloom_core.errors import FedloomError

_LARGEST_FILE = 1 << 20


def suggest(word: str, known: Iterable[str]) -> str:
    names = list(known)
    close = difflib.get_close_matches(word.lower(), names, n=1)
    return f"did you mean `{close[0]}`?" if close else f"choose from {', '.join(names)}"


def read_toml(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > _LARGEST_FILE:
            raise FedloomError(f"{path} is over 1 MiB, too large for a TOML file of settings")
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise FedloomError(f"cannot read {path}: {error.strerror}; check the path") from error
    except UnicodeDecodeError as error:
        raise FedloomError(f"{path} is not UTF-8 text; save it as UTF-8") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise FedloomError(
            f"{path} is not valid TOML: {error}. Put text in straight quotes, "
            "and a path with backslashes in single ones"
        ) from error


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys_in_any_case(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        known = {str(key).strip().lower().replace("-", "_"): value for key, value in given.items()}
        if len(known) < len(given):
            raise ValueError("a setting is given twice, in different spellings; keep one")
        for key in known.keys() - cls.model_fields.keys():
            raise ValueError(f"there is no setting `{key}`; {suggest(key, cls.model_fields)}")
        return known

    @classmethod
    def parse(cls, given: Mapping[str, Any], source: str) -> Self:
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(str(part) for part in first["loc"] if part != "[key]")
            cause = first["msg"].removeprefix("Value error, ").replace("Input should", "should")
            if first["type"] == "missing":
                cause = "this setting is missing; add it"
            raise FedloomError(": ".join(filter(None, [source, place, cause]))) from None
