"""gRPC with mutual TLS. There is no other way to reach a coordinator."""

import functools
import socket
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import grpc

from fedloom_core.errors import FedloomError
from fedloom_core.identity.credentials import Credentials, certificate_pem, key_pem
from fedloom_core.spec.federation import is_loopback, split_address
from fedloom_core.spec.names import COORDINATOR
from fedloom_core.transport.doorkeeper import Context as Context
from fedloom_core.transport.doorkeeper import Doorkeeper
from fedloom_protos.v1.door_pb2 import Knocking, Nameplate
from fedloom_protos.v1.door_pb2_grpc import DoorServicer, add_DoorServicer_to_server

WIRE_VERSION = 2
_LONGEST_REFUSAL = 600

_TUNING = [
    # Pings keep proxies from dropping an idle connection, and find one that stopped forwarding.
    ("grpc.keepalive_time_ms", 10_000),
    ("grpc.keepalive_timeout_ms", 10_000),
    ("grpc.http2.ping_timeout_ms", 10_000),
    ("grpc.http2.max_pings_without_data", 0),
    # A chunk goes as one frame, and does not wait for the window to grow.
    ("grpc.http2.max_frame_size", 2 << 20),
    ("grpc.http2.lookahead_bytes", 8 << 20),
]


def dial(address: str, credentials: Credentials) -> grpc.aio.Channel:
    """The peer must hold the federation's coordinator certificate, whatever its address."""
    tls = grpc.ssl_channel_credentials(
        certificate_pem(credentials.authority),
        key_pem(credentials.key),
        certificate_pem(credentials.certificate),
    )
    options: list[tuple[str, Any]] = [
        *_TUNING,
        ("grpc.ssl_target_name_override", COORDINATOR),
        ("grpc.initial_reconnect_backoff_ms", 100),
        ("grpc.max_reconnect_backoff_ms", 2000),
        ("grpc.enable_http_proxy", int(not is_loopback(address))),
        ("grpc.enable_retries", 0),  # retries would keep a copy of what a stream has sent
        ("grpc.use_local_subchannel_pool", 1),
    ]
    return grpc.aio.secure_channel(address, tls, options)


def listen(address: str, credentials: Credentials) -> grpc.aio.Server:
    tls = grpc.ssl_server_credentials(
        [(key_pem(credentials.key), certificate_pem(credentials.certificate))],
        certificate_pem(credentials.authority),
        require_client_auth=True,
    )
    options = [
        *_TUNING,
        ("grpc.http2.min_ping_interval_without_data_ms", 5_000),
        ("grpc.max_concurrent_streams", 100),  # on one connection; each may hold a whole message
        ("grpc.so_reuseport", 0),  # or two daemons would share a port in silence
    ]
    server = grpc.aio.server(options=options, interceptors=[Doorkeeper(credentials)])
    add_DoorServicer_to_server(_Door(), server)
    try:
        host, port = split_address(address)
        # gRPC gives no reason for a failure, and accepts binding only some of a name's addresses.
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        socket.create_server((host, port), family=family).close()
        server.add_secure_port(address, tls)
    except (OSError, RuntimeError, ValueError) as error:
        cause = (getattr(error, "strerror", None) or str(error)).partition(" (while")[0]
        raise FedloomError(
            f"cannot listen on {address}: {cause}; free that port, or give another with --listen",
            party=COORDINATOR,
        ) from error
    return server


class _Door(DoorServicer):
    async def Knock(self, request: Knocking, context: Context) -> Nameplate:
        return Nameplate(wire_version=WIRE_VERSION, release=release(), time=time.time())


@functools.cache
def release() -> str:
    from importlib.metadata import version

    return version("fedloom")


def caller(context: Context) -> str:
    """The name in the certificate that TLS has checked."""
    return next(iter(context.auth_context()["x509_common_name"])).decode()


async def check_version(context: Context, version: int) -> None:
    if version != WIRE_VERSION:
        await context.abort(
            grpc.StatusCode.FAILED_PRECONDITION,
            f"the coordinator speaks wire version {WIRE_VERSION}, and this node {version}; "
            "run the same version of fedloom on both",
        )


@asynccontextmanager
async def refusals(context: Context) -> AsyncIterator[None]:
    """Answer the caller with a FedloomError's public part."""
    try:
        yield
    except FedloomError as error:
        text = f"{error.party}: {error.message}" if error.party else error.message
        # The text travels in a header, and gRPC drops headers over 8 KiB.
        await context.abort(grpc.StatusCode.FAILED_PRECONDITION, text[:_LONGEST_REFUSAL])
        raise


def is_refusal(error: grpc.RpcError) -> bool:
    """Whether the daemon answered no, with a reason, as opposed to not answering."""
    return error.code() in (grpc.StatusCode.FAILED_PRECONDITION, grpc.StatusCode.PERMISSION_DENIED)
