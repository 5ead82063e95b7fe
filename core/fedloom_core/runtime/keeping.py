"""The last stage of a training: parts that score together learn each other's digests."""

import secrets
from datetime import UTC, datetime

from fedloom_core.link.link import Link
from fedloom_core.runtime.plan import PART_DIGEST, Plan
from fedloom_core.runtime.seat import Report, Seat
from fedloom_core.store.models import Manifest, digest
from fedloom_protos.v1.bodies_pb2 import Seed


async def keep_model(link: Link, seat: Seat, plan: Plan, report: Report) -> None:
    if not (part := report.part):
        return
    salt = secrets.token_hex(16)
    parts = {seat.name: digest(seat.results, part.files, salt)}
    if PART_DIGEST in plan.last:
        await link.send(PART_DIGEST, Seed(value=bytes.fromhex(parts[seat.name])))
        parts |= {name: told.value.hex() for name, told in (await link.gather(PART_DIGEST)).items()}
    Manifest(
        name=seat.job.name or seat.job_id,
        job=seat.job_id,
        party=seat.name,
        role=str(link.role.name).lower(),
        created=datetime.now(UTC),
        spec=seat.job.model_dump(exclude_defaults=True),
        rows=report.rows,
        columns=part.columns,
        data=part.data,
        files=part.files,
        salt=salt,
        parts=parts,
        metrics=report.metrics,
        deciles=part.deciles,
    ).save(seat.results)
