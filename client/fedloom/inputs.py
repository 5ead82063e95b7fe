"""What callers may pass for a job or a path."""

import contextlib
import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fedloom_core.errors import FedloomError
from fedloom_core.spec.job import Job
from fedloom_core.spec.names import party_name
from fedloom_core.spec.reading import is_url
from fedloom_core.spec.settings import read_toml

PathLike = str | os.PathLike[str]
JobSource = PathLike | Mapping[str, Any]  # a job file, or what one would hold
Changes = Mapping[str, object] | None  # settings by dotted name; a bare name is an option


def base_folder(source: JobSource) -> Path:
    """What a job's paths start from."""
    return Path() if isinstance(source, Mapping) else Path(source).parent


def load_job(source: JobSource, changes: Changes = None, with_files: bool = False) -> Job:
    is_file = not isinstance(source, Mapping)
    settings = _copied(source) if isinstance(source, Mapping) else read_toml(Path(source))
    for name, value in (changes or {}).items():
        _change(settings, name, value)
    if with_files and isinstance(settings.get("parties"), Mapping):
        settings["parties"] = _expanded(settings["parties"], base_folder(source))
    job = Job.parse(settings, str(source) if is_file else "the job")
    is_unlabelled_transfer = with_files and job.algorithm == "transfer" and not job.labelled
    return _with_arrays_labels(job, base_folder(source)) if is_unlabelled_transfer else job


def _with_arrays_labels(job: Job, base: Path) -> Job:
    """Arrays need not name their labels, but who has them decides the roles."""
    from fedloom_core.data.npz import label_array

    parties = {
        name: party.model_copy(update={"label": label_array(base / Path(party.data).expanduser())})
        for name, party in job.parties.items()
    }
    return job.model_copy(update={"parties": parties})


def typed(text: str) -> object:
    """A value from the command line: as TOML reads it, or else as text."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text


def _copied(table: Mapping[str, Any]) -> dict[str, Any]:
    return {key: _copied(v) if isinstance(v, Mapping) else v for key, v in table.items()}


def _change(settings: dict[str, Any], name: str, value: object) -> None:
    *tables, key = name.split(".") if "." in name or name == "algorithm" else ["options", name]
    for table in tables:
        settings = settings.setdefault(table, {})
        if not isinstance(settings, dict):
            raise FedloomError(f"cannot set `{name}`: `{table}` is not a table; correct the name")
    settings[key] = value


def _expanded(parties: Mapping[str, Any], base: Path) -> dict[str, Any]:
    """A party whose `data` has a * stands for one party for each file, named after it."""
    expanded = []
    for name, party in parties.items():
        if not isinstance(party, Mapping) or not _is_pattern(party.get("data")):
            expanded.append((name, party))
            continue
        files = _matches(base, str(party["data"]), name)
        checks = [party.get("validation_data")] * len(files)
        if _is_pattern(checks[0]):
            checks = [*_matches(base, str(checks[0]), name)]
        if len(checks) != len(files):
            message = "`data` and `validation_data` match different numbers of files; pair them up"
            raise FedloomError(message, party=name)
        for own, file, check in zip(_names(files, name), files, checks, strict=True):
            expanded.append((own, {**party, "data": file, "validation_data": check}))
    if len(dict(expanded)) < len(expanded):
        raise FedloomError("a file's name is also another party's; rename one")
    return dict(expanded)


def _is_pattern(data: object) -> bool:
    return isinstance(data, str | os.PathLike) and "*" in str(data) and not is_url(data)


def _matches(base: Path, pattern: str, party: str) -> list[Path]:
    start, wanted = base.absolute(), Path(pattern).expanduser()
    if wanted.is_absolute():
        start, wanted = Path(wanted.anchor), wanted.relative_to(wanted.anchor)
    files = start.glob(str(wanted))
    found = sorted(filter(Path.is_file, files), key=_numbers_in_order)
    if not found:
        raise FedloomError(f"no file matches {base / pattern}; check the pattern", party=party)
    return found


def _numbers_in_order(path: Path) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path))


def _names(files: list[Path], stem: str) -> list[str]:
    with contextlib.suppress(ValueError):
        names = [party_name(file.name.partition(".")[0]) for file in files]
        if len({name.lower() for name in names}) == len(names):
            return names
    return [f"{stem}-{number}" for number in range(1, len(files) + 1)]
