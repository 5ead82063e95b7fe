"""`fedloom models`: the models in a folder of results, or on one's own node."""

import builtins
import shutil
from datetime import UTC, datetime
from pathlib import Path

from fedloom.inputs import PathLike
from fedloom.result import staging
from fedloom_core.errors import FedloomError
from fedloom_core.store.models import MANIFEST, Manifest, find_model, models_in

_EXTRAS = (MANIFEST, "report.html", "shared.safetensors")


def parts_of(model: PathLike, node: PathLike | None) -> dict[Path, Manifest]:
    """The parts at hand. `model` is a folder or, with `node`, may be a name or a job's id."""
    folder = Path(model)
    if node and not folder.is_dir():
        folder = find_model(Path(node), str(model))
    if not (found := models_in(folder)):
        raise FedloomError(
            f"{folder} holds no model; name the folder that training wrote with --out, or give "
            "a model's name and --as"
        )
    # A folder that was trained into twice may still hold a party that only the first job had.
    parties = [*found.values()][-1].trained.parties
    return {path: m for path, m in found.items() if m.party in parties or len(found) == 1}


def list(folder: PathLike = ".") -> builtins.list[Manifest]:
    """Oldest first. `folder` is a node's, or holds results."""
    return [*models_in(Path(folder)).values()]


def show(model: PathLike, *, node: PathLike | None = None) -> builtins.list[Manifest]:
    return [*parts_of(model, node).values()]


def export(model: PathLike, out: PathLike, *, node: PathLike | None = None) -> builtins.list[Path]:
    """Copy each part at hand to `out/PARTY`, without any row's scores."""
    parts, made = parts_of(model, node), []
    if taken := [m.party for m in parts.values() if (Path(out) / m.party).exists()]:
        raise FedloomError(f"{Path(out) / taken[0]} exists already; choose another folder")
    with staging(Path(out)) as scratch:
        for folder, manifest in parts.items():
            manifest.check_whole(folder)
            (scratch / manifest.party).mkdir(mode=0o700)
            for name in [*manifest.files, *(n for n in _EXTRAS if (folder / n).exists())]:
                shutil.copy(folder / name, scratch / manifest.party)
                made.append(Path(out) / manifest.party / name)
        for manifest in parts.values():
            (scratch / manifest.party).rename(Path(out) / manifest.party)
    return made


def retire(
    model: PathLike, *, node: PathLike | None = None, undo: bool = False
) -> builtins.list[Manifest]:
    """A retired part scores nothing, and so neither does its model. No file is removed."""
    when, changed = None if undo else datetime.now(UTC), []
    for folder, manifest in parts_of(model, node).items():
        changed.append(manifest.model_copy(update={"retired": when}))
        changed[-1].save(folder)
    return changed
