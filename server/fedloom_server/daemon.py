"""Starting and stopping a node."""

import asyncio
import logging
from pathlib import Path

import grpc

from fedloom_core.errors import FedloomError
from fedloom_core.identity.credentials import Credentials
from fedloom_core.spec.federation import Federation
from fedloom_core.spec.names import COORDINATOR
from fedloom_core.spec.offer import Offers
from fedloom_core.spec.online import Online
from fedloom_core.store.files import sole_use_of
from fedloom_core.transport.local_socket import SOCKET_FOLDER, socket_address
from fedloom_protos.v1.node_pb2_grpc import add_NodeServicer_to_server
from fedloom_server.admission import Admission
from fedloom_server.attendance import Attendance
from fedloom_server.enquiries import Enquiries
from fedloom_server.service import NodeService

log = logging.getLogger(__name__)


async def serve(folder: Path, data: dict[str, Path] | None = None, http: str | None = None) -> None:
    credentials = Credentials.load(folder)
    name, paths = credentials.name, {key: path.resolve() for key, path in (data or {}).items()}
    if name == COORDINATOR:
        raise FedloomError(f"{folder} is the coordinator's; start it with `fedloom coordinator`")
    admission = Admission(name, folder.resolve(), Federation.load(folder), paths)
    offers = _check_offers(admission)
    online = _with_address(offers.online, http)
    with sole_use_of(folder):
        attendance = Attendance(admission, credentials)
        enquiries = Enquiries(admission, credentials, attendance)
        server = await _serve_owner(folder, NodeService(admission, attendance, enquiries))
        log.info("%s offers %s", name, ", ".join(offers.data) or "no datasets yet")
        attending = asyncio.create_task(attendance.keep(enquiries.hear))
        try:
            async with enquiries.online(online):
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


async def _serve_owner(folder: Path, service: NodeService) -> grpc.aio.Server:
    private = folder / SOCKET_FOLDER
    private.mkdir(exist_ok=True)
    private.chmod(0o700)  # the only check on who the owner is
    server = grpc.aio.server()
    add_NodeServicer_to_server(service, server)
    with socket_address(folder) as address:
        server.add_insecure_port(address)
        await server.start()
    return server
