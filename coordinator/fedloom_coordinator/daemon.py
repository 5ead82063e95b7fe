"""Starting and stopping the coordinator."""

import logging
from pathlib import Path

import grpc

from fedloom_coordinator.jobs import Jobs
from fedloom_coordinator.relay import Relay
from fedloom_coordinator.service import JobsService
from fedloom_core.errors import FedloomError
from fedloom_core.identity.credentials import Credentials
from fedloom_core.runtime.heap import tune_heap
from fedloom_core.runtime.logs import keeping_log
from fedloom_core.runtime.monitoring import Monitor
from fedloom_core.spec.federation import Federation, is_loopback, split_address
from fedloom_core.spec.names import COORDINATOR
from fedloom_core.store.files import sole_use_of
from fedloom_core.transport.channels import listen
from fedloom_core.transport.health import Health, start_for_owner
from fedloom_protos.v1.jobs_pb2_grpc import add_JobsServicer_to_server

_LAST_WORDS_SECONDS = 0.2  # for nodes to hear that their jobs have ended
log = logging.getLogger(__name__)


async def serve(
    folder: Path, address: str | None = None, metrics_address: str | None = None
) -> None:
    credentials, federation = Credentials.load(folder), Federation.load(folder)
    if credentials.name != COORDINATOR:
        raise FedloomError(f"{folder} is a party's folder; start it with `fedloom node`")
    tune_heap()
    address = address or _default_address(federation.address)
    server = listen(address, credentials)
    with sole_use_of(folder), keeping_log(folder):
        jobs = Jobs(folder.resolve(), federation, _as_seen_from_here(address))
        add_JobsServicer_to_server(JobsService(jobs, federation), server)
        Relay(jobs.roster).add_to(server)
        # The socket lets `fedloom health` ask without knowing where the coordinator listens.
        monitor, for_owner = _monitor(folder, credentials, jobs), grpc.aio.server()
        monitor.health.add_to(server)
        monitor.health.add_to(for_owner)
        await server.start()
        await start_for_owner(for_owner, folder)
        log.info("coordinator listening on %s", address)
        try:
            async with monitor.running(metrics_address):
                await jobs.keep_watch()
        except FedloomError as error:
            error.party = error.party or COORDINATOR
            raise
        finally:
            await for_owner.stop(None)
            await jobs.shut_down()
            await server.stop(_LAST_WORDS_SECONDS)
            jobs.store.close()
            log.info("coordinator stopped")


def _monitor(folder: Path, credentials: Credentials, jobs: Jobs) -> Monitor:
    def connections() -> dict[str, int]:
        members, connected = jobs.federation.parties, jobs.membership.names
        return {"members": len(members), "members_connected": len(connected)}

    return Monitor(
        folder, credentials, jobs.store, jobs.observers, Health(lambda: True), connections
    )


def _default_address(public: str) -> str:
    """A public name may belong to a proxy or a NAT, so only its port is ours to bind."""
    return public if is_loopback(public) else f"0.0.0.0:{split_address(public)[1]}"


def _as_seen_from_here(address: str) -> str:
    host, port = split_address(address)
    return {"0.0.0.0": f"127.0.0.1:{port}", "::": f"[::1]:{port}"}.get(host, address)
