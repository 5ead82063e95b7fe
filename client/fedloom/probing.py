"""`fedloom health`: asking a daemon, through the socket in its folder, whether it is well."""

from pathlib import Path

import grpc
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from fedloom_core.errors import FedloomError
from fedloom_core.transport.health import ALIVE, READY
from fedloom_core.transport.local_socket import socket_address

_ANSWER_SECONDS = 5


def health(*, node: str | Path, alive: bool = False) -> None:
    """Raises unless the daemon is ready for jobs or, with `alive`, unless it answers."""
    request = HealthCheckRequest(service=ALIVE if alive else READY)
    options = [("grpc.enable_http_proxy", 0)]
    with socket_address(Path(node)) as address, grpc.insecure_channel(address, options) as channel:
        check = HealthStub(channel).Check  # type: ignore[attr-defined]  # the type stubs lack it
        try:
            answer = check(request, timeout=_ANSWER_SECONDS)
        except grpc.RpcError as error:
            if error.code() == grpc.StatusCode.DEADLINE_EXCEEDED:
                cause = f"the daemon in {node} gave no answer in {_ANSWER_SECONDS} s; restart it"
            else:
                cause = f"no daemon runs in {node}; start `fedloom node` or `fedloom coordinator`"
            raise FedloomError(cause) from None
    if answer.status != HealthCheckResponse.SERVING:
        raise FedloomError(
            f"the node in {node} is not connected to the coordinator; `fedloom doctor` says why"
        )
