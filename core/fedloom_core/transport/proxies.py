"""The HTTP proxy that gRPC will use for an address, by gRPC's own rules."""

import contextlib
import ipaddress
import os
from base64 import b64encode
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from fedloom_core.spec.federation import is_loopback, split_address

_VARIABLES = ("grpc_proxy", "https_proxy", "http_proxy")  # the first that is set decides
_EXEMPTIONS = ("no_grpc_proxy", "no_proxy")


@dataclass(frozen=True)
class Proxy:
    variable: str
    host: str
    port: int
    login: str = field(repr=False)

    def connect_request(self, address: str) -> bytes:
        lines = [f"CONNECT {address} HTTP/1.1", f"Host: {address}"]
        if self.login:
            lines.append(f"Proxy-Authorization: Basic {b64encode(self.login.encode()).decode()}")
        return "\r\n".join([*lines, "", ""]).encode()


def proxy_for(address: str) -> Proxy | None:
    """Raises ValueError, without the value, for a variable that gRPC would ignore in silence."""
    variable = next((name for name in _VARIABLES if name in os.environ), "")
    if is_loopback(address) or not os.environ.get(variable) or _is_exempt(address):
        return None
    with contextlib.suppress(ValueError):
        url = urlsplit(os.environ[variable])
        if url.scheme == "http" and url.hostname:
            login = unquote(url.netloc.rpartition("@")[0])
            return Proxy(variable, url.hostname, url.port or 443, login)
    raise ValueError(f"`{variable}` is ignored; write it like http://proxy.example.org:3128")


def overlooked_variable() -> str | None:
    """One in capitals, which other tools read and gRPC does not."""
    unread = (name for name in _VARIABLES if name not in os.environ)
    return next((name.upper() for name in unread if os.environ.get(name.upper())), None)


def _is_exempt(address: str) -> bool:
    host = split_address(address)[0].lower()
    listed = next((os.environ[name] for name in _EXEMPTIONS if name in os.environ), "")
    entries = [entry.strip().lower() for entry in listed.split(",") if entry]
    return any(host.endswith(entry) or _is_within(host, entry) for entry in entries)


def _is_within(host: str, subnet: str) -> bool:
    try:
        return ipaddress.ip_address(host) in ipaddress.ip_network(subnet, strict=False)
    except ValueError:
        return False
