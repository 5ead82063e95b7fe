"""Starting and stopping the coordinator."""

import logging
from pathlib import Path

from fedloom_coordinator.jobs import Jobs
from fedloom_coordinator.relay import Relay
from fedloom_coordinator.service import JobsService
from fedloom_core.errors import FedloomError
from fedloom_core.identity.credentials import Credentials
from fedloom_core.runtime.heap import tune_heap
from fedloom_core.spec.federation import Federation, is_loopback, split_address
from fedloom_core.spec.names import COORDINATOR
from fedloom_core.store.files import sole_use_of
from fedloom_core.transport.channels import listen
from fedloom_protos.v1.jobs_pb2_grpc import add_JobsServicer_to_server

_LAST_WORDS_SECONDS = 0.2  # for nodes to hear that their jobs have ended
log = logging.getLogger(__name__)


async def serve(folder: Path, address: str | None = None) -> None:
    credentials, federation = Credentials.load(folder), Federation.load(folder)
    if credentials.name != COORDINATOR:
        raise FedloomError(f"{folder} is a party's folder; start it with `fedloom node`")
    tune_heap()
    address = address or _default_address(federation.address)
    server = listen(address, credentials)
    with sole_use_of(folder):
        jobs = Jobs(folder.resolve(), federation, _as_seen_from_here(address))
        add_JobsServicer_to_server(JobsService(jobs, federation), server)
        Relay(jobs.roster).add_to(server)
        await server.start()
        log.info("coordinator listening on %s", address)
        try:
            await jobs.keep_watch()
        finally:
            await jobs.shut_down()
            await server.stop(_LAST_WORDS_SECONDS)
            jobs.store.close()


def _default_address(public: str) -> str:
    """A public name may belong to a proxy or a NAT, so only its port is ours to bind."""
    return public if is_loopback(public) else f"0.0.0.0:{split_address(public)[1]}"


def _as_seen_from_here(address: str) -> str:
    host, port = split_address(address)
    return {"0.0.0.0": f"127.0.0.1:{port}", "::": f"[::1]:{port}"}.get(host, address)
