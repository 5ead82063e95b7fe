"""The models that a party keeps: a folder for each, with a manifest of its part."""

import hashlib
import json
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, StringConstraints

from fedloom_core.errors import FedloomError
from fedloom_core.spec.job import Job, PartyName
from fedloom_core.store.files import check_format, write_private

FORMAT = 1
MANIFEST = "manifest.json"


def digest(folder: Path, files: list[str], salt: str) -> str:
    """The salt stays with the part, so the others cannot test guesses of it."""
    total = hashlib.sha256(salt.encode())
    for name in files:
        with (folder / name).open("rb") as file:
            total.update(hashlib.file_digest(file, "sha256").digest())
    return total.hexdigest()


class Manifest(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    format: int = FORMAT
    name: str  # the job's `name`, or else its id
    job: str
    party: PartyName
    role: str
    created: datetime
    spec: dict[str, Any]  # the job, with its options
    rows: int
    columns: dict[str, str]  # this party's inputs, each with its kind
    data: str  # a fingerprint of this party's training data
    files: list[Annotated[str, StringConstraints(pattern=r"^\w[\w.-]*$")]]
    salt: str
    parts: dict[str, str]  # the digest of each part that scoring needs, this one included
    metrics: dict[str, dict[str, float]]
    deciles: dict[str, list[tuple[float, float]]]  # by score: bins' upper edges, and their shares
    retired: datetime | None = None

    @property
    def trained(self) -> Job:
        return Job.parse(self.spec, MANIFEST)

    @property
    def seal(self) -> str:
        """The same for all the parts of one model, and for no others."""
        return hashlib.sha256(
            json.dumps([self.job, sorted(self.parts.items())]).encode()
        ).hexdigest()

    def save(self, folder: Path) -> None:
        write_private(folder / MANIFEST, self.model_dump_json(indent=1).encode())

    @classmethod
    def load(cls, folder: Path) -> Manifest:
        try:
            stored = json.loads((folder / MANIFEST).read_bytes())
            check_format(stored["format"], FORMAT, "its model")
            return cls.model_validate(stored)
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise _damaged(str(error).partition("\n")[0]) from error

    @classmethod
    def of_usable(cls, folder: Path) -> Manifest:
        """Only if the part is as training left it, and is not retired."""
        manifest = cls.load(folder)
        if manifest.retired:
            raise FedloomError(f"it has retired the model `{manifest.name}`; use another model")
        manifest.check_whole(folder)
        return manifest

    def check_whole(self, folder: Path) -> None:
        try:
            found = digest(folder, self.files, self.salt)
        except OSError as error:
            raise _damaged(str(error)) from error
        if found != self.parts.get(self.party):
            raise _damaged(f"The files in {folder} have changed, or come from another job.")


def models_in(folder: Path) -> dict[Path, Manifest]:
    """Oldest first. `folder` is a node's, a job's --out, or one part's own."""
    patterns, found = (MANIFEST, f"[!.]*/{MANIFEST}", f"results/*/{MANIFEST}"), {}
    for part in (file.parent for pattern in patterns for file in folder.glob(pattern)):
        try:
            found[part] = Manifest.load(part)
        except FedloomError as error:
            # It may be the newest of its name, so no older one may take its place unnoticed.
            error.party = part.name if part.parent == folder else ""
            error.detail += f"\nRestore {part / MANIFEST}, or move its folder away."
            raise
    return dict(sorted(found.items(), key=lambda item: (item[1].created, item[1].party)))


def find_model(node_folder: Path, name: str) -> Path:
    """By its job's id, or by name: the newest of that name that is not retired, if there is one."""
    found = {path: m for path, m in models_in(node_folder).items() if name in (m.name, m.job)}
    if not found:
        raise FedloomError(f"it has no model `{name}`; `fedloom models list` shows its models")
    return ([path for path, manifest in found.items() if not manifest.retired] or list(found))[-1]


def _damaged(detail: str) -> FedloomError:
    message = (
        "its part of the model is missing or damaged; restore it from a backup, or train again"
    )
    return FedloomError(message, detail=detail)
