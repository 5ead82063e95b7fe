"""Finding a column by the name that a person typed."""

import difflib
import unicodedata
from collections.abc import Sequence

from fedloom_core.errors import FedloomError


def fold(text: str) -> str:
    """What is left of a name or category when letter case and stray spaces do not count."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


class Names:
    """The column names of one file."""

    def __init__(self, names: Sequence[str], source: str) -> None:
        self._source = source
        self._spellings: dict[str, list[str]] = {}
        for name in names:
            self._spellings.setdefault(fold(name), []).append(name)

    def __contains__(self, name: str) -> bool:
        return fold(name) in self._spellings

    def find(self, name: str) -> str:
        matches = self._spellings.get(fold(name), [])
        if name.strip() in matches:
            return name.strip()
        if len(matches) == 1:
            return matches[0]
        if matches:
            raise FedloomError(
                f"several columns could be `{name}`; spell it exactly as the header does",
                detail=f"{self._source} has {_listed(matches)}",
            )
        raise FedloomError(
            f"the data has no column `{name}`; add it to the file, or correct the name in the job",
            detail=f"{self._source}: {self._suggestion(name)}",
        )

    def _suggestion(self, name: str) -> str:
        key = fold(name)
        near = difflib.get_close_matches(key, self._spellings, n=1)
        near = near or [other for other in self._spellings if key in other or other in key]
        if near:
            return f"did you mean `{self._spellings[near[0]][0]}`?"
        return f"its columns are {_listed([names[0] for names in self._spellings.values()])}"


def _listed(names: Sequence[str]) -> str:
    return ", ".join(f"`{name[:60]}`" for name in names[:12]) + (", ..." if names[12:] else "")
