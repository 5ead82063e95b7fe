"""`fedloom doctor`: the way to the coordinator, one step at a time.

gRPC reports nearly every failure as "unavailable", so the first steps use plain sockets.
"""

import asyncio
import socket
import ssl
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

import grpc
from cryptography import x509

from fedloom.inputs import PathLike
from fedloom_core.errors import FedloomError
from fedloom_core.identity.credentials import (
    AUTHORITY_FILE,
    CERTIFICATE_FILE,
    KEY_FILE,
    Credentials,
)
from fedloom_core.identity.expiry import expiry_warning, how_to_renew
from fedloom_core.identity.pins import fingerprint
from fedloom_core.spec.federation import Federation, split_address
from fedloom_core.spec.names import COORDINATOR
from fedloom_core.transport.channels import WIRE_VERSION, dial, is_refusal, release
from fedloom_core.transport.proxies import Proxy, overlooked_variable, proxy_for
from fedloom_protos.v1.door_pb2 import Knocking, Nameplate
from fedloom_protos.v1.door_pb2_grpc import DoorStub

Topic = Literal["certificate", "proxy", "name", "port", "tls", "member", "version", "clock", "pins"]
_TOLERABLE_SKEW_SECONDS = 60
_NOT_YET_VALID, _EXPIRED = 9, 10  # OpenSSL's X509_V_ERR_CERT_…
_THE_ADDRESS = "`address` in federation.toml"


@dataclass(frozen=True)
class Finding:
    topic: Topic
    text: str
    verdict: Literal["ok", "warning", "failed"] = "ok"


class _Fault(Exception):
    def __init__(self, topic: Topic, text: str) -> None:
        self.finding = Finding(topic, text, "failed")


def doctor(folder: PathLike, *, timeout: float = 10) -> list[Finding]:
    """What was found, up to the first step that fails. The folder's daemon is not disturbed."""
    findings: list[Finding] = []
    try:
        for finding in _examine(Path(folder), timeout):
            findings.append(finding)  # one by one, so that a fault keeps those before it
    except _Fault as fault:
        findings.append(fault.finding)
    return findings


def _examine(folder: Path, seconds: float) -> Iterator[Finding]:
    own, federation = Credentials.load(folder), Federation.load(folder)
    yield _own_certificate(own)
    address, proxy = federation.address, None
    try:
        proxy = proxy_for(address)
    except ValueError as error:
        yield Finding("proxy", str(error), "warning")
    if proxy:
        line = _through(proxy, address, seconds)
        yield Finding("proxy", f"{proxy.host}:{proxy.port} connects to {address}")
    else:
        yield _resolve(address)
        line = _connect(address, seconds)
        yield Finding("port", f"{address} accepts connections")
    with line:
        presented = _shake_hands(line, folder, address)
    yield Finding("tls", "it holds the coordinator's certificate of this federation")
    with ThreadPoolExecutor(1) as thread:  # a notebook's own thread already runs a loop
        plate = thread.submit(asyncio.run, _knock(address, own, seconds)).result()
    yield Finding("member", f"the coordinator accepts {own.name}")
    yield _version(plate)
    yield _clock(plate)
    yield _pins(own, federation, presented)


def _own_certificate(own: Credentials) -> Finding:
    now, start = datetime.now(UTC), own.certificate.not_valid_before_utc
    if now < start:
        cause = f"this machine says {now:%F %R} UTC, before its certificate starts on {start:%F}"
        raise _Fault("clock", f"{cause}; set the clock here, or on the authority's machine")
    if not (warning := expiry_warning(own)):
        return Finding("certificate", f"{own.name}'s is valid until {own.expires:%F}")
    if now >= own.expires:
        raise _Fault("certificate", f"{warning}. If today is not {now:%F}, set this clock instead")
    return Finding("certificate", warning, "warning")


def _resolve(address: str) -> Finding:
    host, port = split_address(address)
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except OSError, UnicodeError:
        cure = f"check {_THE_ADDRESS} and this machine's DNS{_proxy_hint()}"
        raise _Fault("name", f"`{host}` does not resolve; {cure}") from None
    return Finding("name", f"{host} is {', '.join(sorted({str(f[4][0]) for f in found}))}")


def _connect(address: str, seconds: float) -> socket.socket:
    try:
        return socket.create_connection(split_address(address), seconds)
    except ConnectionRefusedError:
        cure = f"start the coordinator there, or check the port in {_THE_ADDRESS}"
        raise _Fault("port", f"nothing listens at {address}; {cure}") from None
    except OSError as error:
        cure = f"open that port in the firewalls on the way{_proxy_hint()}"
        raise _Fault("port", f"{address} cannot be reached ({_why(error)}); {cure}") from None


def _proxy_hint() -> str:
    if variable := overlooked_variable():
        return f". `{variable}` is set, but only `{variable.lower()}` is read"
    return ". If this network needs a proxy, set `https_proxy`"


def _through(proxy: Proxy, address: str, seconds: float) -> socket.socket:
    named = f"the proxy {proxy.host}:{proxy.port} in `{proxy.variable}`"
    try:
        with socket.create_connection((proxy.host, proxy.port), seconds) as line:
            line.sendall(proxy.connect_request(address))
            status = _http_status(line)
            if status.startswith("2"):
                tunnel = line.dup()
                tunnel.settimeout(seconds)
                return tunnel
    except OSError as error:
        cure = "correct it, or list the coordinator in `no_proxy`"
        raise _Fault("proxy", f"{named} does not answer ({_why(error)}); {cure}") from None
    cure = {
        "407": "give its login, as in http://USER:PASSWORD@HOST:PORT",
        "403": "have its operator allow CONNECT to that host and port",
    }.get(status, f"check that the coordinator runs, and {_THE_ADDRESS}")
    raise _Fault("proxy", f"{named} does not connect to {address} (status {status}); {cure}")


def _http_status(line: socket.socket) -> str:
    """Byte by byte, so that nothing of what follows is taken."""
    head = b""
    while not head.endswith(b"\r\n\r\n") and len(head) < 8192 and (byte := line.recv(1)):
        head += byte
    status = head.partition(b" ")[2][:3]
    return status.decode() if status.isdigit() else "unknown"


def _shake_hands(line: socket.socket, folder: Path, address: str) -> x509.Certificate:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(folder / AUTHORITY_FILE)
    context.load_cert_chain(folder / CERTIFICATE_FILE, folder / KEY_FILE)
    context.set_alpn_protocols(["h2"])
    try:
        with context.wrap_socket(line, server_hostname=COORDINATOR) as secured:
            return x509.load_der_x509_certificate(secured.getpeercert(binary_form=True) or b"")
    except ssl.SSLCertVerificationError as error:
        raise _distrust(error.verify_code, address) from None
    except OSError as error:
        cure = f"check the port in {_THE_ADDRESS}, and that the coordinator is not frozen"
        raise _Fault(
            "tls", f"what listens at {address} speaks no TLS ({_why(error)}); {cure}"
        ) from None


def _distrust(code: int, address: str) -> _Fault:
    now = f"{datetime.now(UTC):%F %R} UTC"
    if code == _NOT_YET_VALID:
        cause = f"this machine says {now}, before the coordinator's certificate starts"
        return _Fault("clock", f"{cause}; set the clock here, or on the authority's machine")
    if code == _EXPIRED:
        cure = f"its operator must {how_to_renew(COORDINATOR)}"
        return _Fault("certificate", f"the coordinator's has expired, if it is now {now}; {cure}")
    return _Fault(
        "certificate",
        f"what answers at {address} is not this federation's coordinator; check {_THE_ADDRESS}, "
        "and have any proxy or load balancer on the way pass TLS through unopened",
    )


async def _knock(address: str, own: Credentials, seconds: float) -> Nameplate:
    try:
        async with dial(address, own) as channel:
            return await DoorStub(channel).Knock(Knocking(), timeout=seconds)
    except grpc.aio.AioRpcError as error:
        if is_refusal(error):
            raise _Fault("member", f"{own.name}: {error.details()}") from None
        if error.code() == grpc.StatusCode.UNIMPLEMENTED:
            raise _Fault("version", "the coordinator runs an older fedloom; upgrade it") from None
        if error.code() == grpc.StatusCode.DEADLINE_EXCEEDED:
            cause = f"the coordinator gave no answer in {seconds:g} s"
            raise _Fault("member", f"{cause}; have its operator look at its machine") from None
    raise _Fault(
        "certificate",
        f"the coordinator does not accept {own.name}'s; have its operator check its clock and "
        "its log, and that this folder's certificate comes from the same authority",
    )


def _version(plate: Nameplate) -> Finding:
    both = f"the coordinator runs fedloom {plate.release}, and this machine {release()}"
    if plate.wire_version != WIRE_VERSION:
        wires = f"wire versions {plate.wire_version} and {WIRE_VERSION}"
        raise _Fault("version", f"{both}, with {wires}; install the same on both")
    return Finding("version", both)


def _clock(plate: Nameplate) -> Finding:
    ahead = time.time() - plate.time
    if abs(ahead) <= _TOLERABLE_SKEW_SECONDS:
        return Finding("clock", "it agrees with the coordinator's")
    gap = f"{abs(ahead) / 60:.0f} min {'ahead of' if ahead > 0 else 'behind'}"
    return Finding("clock", f"it is {gap} the coordinator's; set both by NTP", "warning")


def _pins(own: Credentials, federation: Federation, coordinator: x509.Certificate) -> Finding:
    try:
        pins = own.pins()
        if COORDINATOR in pins:
            own.check_pinned(COORDINATOR, fingerprint(coordinator.public_key()))
    except FedloomError as error:
        raise _Fault("pins", str(error)) from None
    lacking = [n for n in (COORDINATOR, *federation.parties) if n != own.name and n not in pins]
    if not lacking:
        return Finding("pins", "every member's key is pinned")
    cure = "jobs with them are refused until you run `fedloom trust NAME=FINGERPRINT --as DIR`"
    return Finding("pins", f"not pinned: {', '.join(lacking)}; {cure}", "warning")


def _why(error: OSError) -> str:
    return str(getattr(error, "reason", None) or error.strerror or "timed out").lower()
