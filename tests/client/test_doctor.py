"""Each way in which a connection fails is told apart, on servers that the test sets up."""

import asyncio
import contextlib
import os
import socket
import time
from types import SimpleNamespace

import pytest

import fedloom
from fedloom_core.identity.credentials import Credentials
from fedloom_core.spec.federation import Federation, split_address
from fedloom_core.transport import channels
from support.deployment import command
from support.members import backdate
from support.network import free_address

FAR = "hub.test:7400"  # only the test's own proxy is ever asked for it


@pytest.fixture
def hub(tmp_path, monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    address = free_address()
    folders = fedloom.init(tmp_path / "hub", address=address, parties=["bank", "telco"])
    return SimpleNamespace(**folders, address=address, authority=tmp_path / "hub/authority")


def examine(hub, serving=None, proxy=None, timeout=30):
    """What is found that is not well, with a coordinator of these credentials at the address."""

    async def run():
        async with contextlib.AsyncExitStack() as stack:
            if serving:
                server = channels.listen(hub.address, Credentials.load(serving))
                await server.start()
                stack.push_async_callback(server.stop, None)
            if proxy:
                stack.callback(
                    (await asyncio.start_server(proxy[1], *split_address(proxy[0]))).close
                )
            return await asyncio.to_thread(fedloom.doctor, hub.bank, timeout=timeout)

    found = asyncio.run(run())
    return "\n".join(f"{f.verdict} {f.topic}: {f.text}" for f in found if f.verdict != "ok")


def move_far(hub):
    Federation.load(hub.bank).model_copy(update={"address": FAR}).save(hub.bank)


def test_all_is_well(hub):
    assert examine(hub, hub.coordinator) == ""


def test_nothing_listens(hub):
    done = command("doctor", hub.bank)
    assert done.returncode == 1 and not done.stderr
    assert f"nothing listens at {hub.address}; start the coordinator" in done.stdout


def test_a_firewall_drops_the_connection(hub, monkeypatch):
    def drop(*_):
        raise TimeoutError

    monkeypatch.setattr(socket, "create_connection", drop)
    assert examine(hub).startswith(f"failed port: {hub.address} cannot be reached (timed out)")


def test_something_else_listens(hub):
    with socket.create_server(split_address(hub.address)):
        assert examine(hub, timeout=0.2).startswith("failed tls: what listens at")


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({}, "check `address`"),
        ({"HTTPS_PROXY": "http://127.0.0.1:1"}, "only `https_proxy` is read"),
        ({"https_proxy": "socks5://me:secret@127.0.0.1:1"}, "`https_proxy` is ignored"),
        ({"https_proxy": "http://127.0.0.1:1", "no_proxy": "a, .test"}, "check `address`"),
    ],
)
def test_the_name_does_not_resolve(hub, monkeypatch, variables, words):
    def unknown(*_, **__):
        raise socket.gaierror

    move_far(hub)
    monkeypatch.setattr(socket, "getaddrinfo", unknown)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    found = examine(hub)
    assert "failed name: `hub.test` does not resolve" in found
    assert words in found and "secret" not in found


@pytest.mark.parametrize(
    ("status", "words"),
    [(200, ""), (403, "allow CONNECT"), (407, "give its login"), (None, "does not answer")],
)
def test_a_proxy(hub, monkeypatch, status, words):
    async def pipe(reader, writer):
        with contextlib.closing(writer), contextlib.suppress(OSError):
            while data := await reader.read(1 << 16):
                writer.write(data)

    async def proxy(reader, writer):
        requests.append(await reader.readuntil(b"\r\n\r\n"))
        writer.write(b"HTTP/1.1 %d So it is\r\n\r\n" % status)
        inward, outward = await asyncio.open_connection(*split_address(hub.address))
        await asyncio.gather(pipe(reader, outward), pipe(inward, writer))

    move_far(hub)
    requests, address = [], free_address()
    monkeypatch.setenv("https_proxy", f"http://me:secret@{address}")
    found = examine(hub, hub.coordinator, status and (address, proxy))
    assert found.startswith("failed proxy") and words in found if words else not found
    assert "secret" not in found and all(b"bWU6c2VjcmV0" in request for request in requests)


@pytest.mark.parametrize(
    ("member", "days_left", "words"),
    [
        ("bank", 10, "warning certificate: bank's certificate expires on"),
        ("bank", -1, "failed certificate: bank's certificate expired on"),
        ("bank", 2000, "failed clock: this machine says"),
        ("coordinator", -1, "failed certificate: the coordinator's has expired"),
        ("coordinator", 2000, "failed clock: this machine says"),
    ],
)
def test_a_certificates_dates(hub, member, days_left, words):
    backdate(hub.authority, getattr(hub, member), days_left)
    assert examine(hub, hub.coordinator).startswith(words)


def test_another_federation_answers(hub, tmp_path):
    other = fedloom.init(tmp_path / "other", address=hub.address)["coordinator"]
    assert "is not this federation's coordinator" in examine(hub, other)
    (hub.bank / "authority.crt").write_bytes((other / "authority.crt").read_bytes())
    assert "the coordinator does not accept bank's" in examine(hub, other)


def test_the_clocks_differ(hub, monkeypatch):
    monkeypatch.setattr(channels, "time", SimpleNamespace(time=lambda: time.time() + 3600))
    assert examine(hub, hub.coordinator).startswith("warning clock: it is 60 min behind")


def test_the_versions_differ(hub, monkeypatch):
    monkeypatch.setattr("fedloom.diagnosis.WIRE_VERSION", 99)
    assert examine(hub, hub.coordinator).startswith("failed version")


def test_members_that_are_not_pinned(hub):
    fedloom.trust({"coordinator": "0" * 32}, node=hub.bank)
    assert examine(hub, hub.coordinator).startswith("failed pins: coordinator's key is not the one")
    (hub.bank / "pins.toml").unlink()
    assert examine(hub, hub.coordinator).startswith("warning pins: not pinned: coordinator, telco")
    fedloom.remove("bank", node=hub.coordinator)
    assert examine(hub, hub.coordinator).startswith("failed member: bank: it is not a member")
