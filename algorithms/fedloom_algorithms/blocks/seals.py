"""Before a stored model is used, its parties make sure that their parts belong together."""

from pathlib import Path

from fedloom_algorithms.blocks.declaration import SEAL
from fedloom_core.errors import FedloomError
from fedloom_core.link.link import Link
from fedloom_core.link.steps import PARTY
from fedloom_core.runtime.seat import Seat, results_folder
from fedloom_core.store.models import Manifest
from fedloom_protos.v1.bodies_pb2 import Seed


async def own_part(link: Link, seat: Seat) -> tuple[Path, Manifest]:
    """Another guest has no right to these scores; with a host fewer, the sum would show more."""
    assert seat.job.trained_by
    manifest = Manifest.of_usable(folder := results_folder(seat.node_folder, seat.job.trained_by))
    stored = manifest.job, manifest.party, manifest.trained.labelled, sorted(manifest.parts)
    if stored == (seat.job.trained_by, link.name, seat.job.labelled, link.members(PARTY)):
        await link.send(SEAL, seal := Seed(value=bytes.fromhex(manifest.seal)))
        if all(theirs == seal for theirs in (await link.gather(SEAL)).values()):
            return folder, manifest
    raise FedloomError(
        "its part of the model comes from another job, or was trained with other parties; "
        "score with the parts and the parties of one training"
    )
