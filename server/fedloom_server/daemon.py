"""Starting and stopping a node."""

import asyncio
import logging
from pathlib import Path

import grpc

from fedloom_core.errors import FedloomError
from fedloom_core.identity.credentials import Credentials
from fedloom_core.runtime.logs import keeping_log
from fedloom_core.runtime.monitoring import Monitor
from fedloom_core.spec.federation import Federation
from fedloom_core.spec.names import COORDINATOR
from fedloom_core.spec.offer import Offers
from fedloom_core.spec.online import Online
from fedloom_core.store.files import sole_use_of
from fedloom_core.transport.health import Health, start_for_owner
from fedloom_protos.v1.node_pb2_grpc import add_NodeServicer_to_server
from fedloom_server.admission import Admission
from fedloom_server.attendance import Attendance
from fedloom_server.enquiries import Enquiries
from fedloom_server.service import NodeService

log = logging.getLogger(__name__)


async def serve(
    folder: Path,
    data: dict[str, Path] | None = None,
    http: str | None = None,
    metrics_address: str | None = None,
) -> None:
    credentials = Credentials.load(folder)
    name, paths = credentials.name, {key: path.resolve() for key, path in (data or {}).items()}
    if name == COORDINATOR:
        raise FedloomError(f"{folder} is the coordinator's; start it with `fedloom coordinator`")
    admission = Admission(name, folder.resolve(), Federation.load(folder), paths)
    offers = _check_offers(admission)
    online = _with_address(offers.online, http)
    with sole_use_of(folder), keeping_log(folder):
        attendance = Attendance(admission, credentials)
        enquiries = Enquiries(admission, credentials, attendance)
        monitor, server = _monitor(folder, credentials, attendance), grpc.aio.server()
        monitor.health.add_to(server)
        add_NodeServicer_to_server(NodeService(admission, attendance, enquiries), server)
        await start_for_owner(server, folder)
        log.info("%s offers %s", name, ", ".join(offers.data) or "no datasets yet")
        attending = asyncio.create_task(attendance.keep(enquiries.hear))
        try:
            async with monitor.running(metrics_address), enquiries.online(online):
                await asyncio.shield(attending)
        except FedloomError as error:
            error.party = error.party or name
            raise
        finally:
            attending.cancel()
            await attendance.jobs.suspend()
            await server.stop(None)
            await attendance.channel.close()
            attendance.jobs.store.close()
            log.info("%s stopped", name)


def _check_offers(admission: Admission) -> Offers:
    offers = Offers.load(admission.folder, admission.data)
    for dataset, offer in offers.data.items():
        if offer.path and not offer.path.is_file():
            message = f"there is no file {offer.path} for the dataset `{dataset}`; check the path"
            raise FedloomError(message, party=admission.name)
    return offers


def _with_address(online: Online | None, http: str | None) -> Online | None:
    if http is None:
        return online
    given = online.model_dump(exclude_unset=True) if online else {}
    return Online.parse(given | {"address": http}, "--http")


def _monitor(folder: Path, credentials: Credentials, attendance: Attendance) -> Monitor:
    def connections() -> dict[str, int]:
        return {"connected": attendance.connected.is_set()}

    jobs, health = attendance.jobs, Health(attendance.connected.is_set)
    return Monitor(folder, credentials, jobs.store, jobs.observers, health, connections)
