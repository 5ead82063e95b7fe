"""Who may use the relay, and what happens when a connection to it breaks."""

import asyncio
import os

import grpc
import pytest

from fedloom_core.errors import FedloomError
from fedloom_core.identity.authority import Authority
from fedloom_core.identity.credentials import Credentials, certificate_pem
from fedloom_core.link.steps import GUEST, HOST, Step
from fedloom_core.transport.channels import WIRE_VERSION, dial, listen
from fedloom_protos.v1.bodies_pb2 import Seed
from fedloom_protos.v1.relay_pb2 import Envelope, Frame, Header, Join
from fedloom_protos.v1.relay_pb2_grpc import RelayStub
from support.network import play

BULK = Step("bulk", GUEST, HOST, Seed, "")


async def answer(channel, version=WIRE_VERSION):
    """The relay's first frame to one who joins, or the code that it is refused with."""
    async with channel:
        call = RelayStub(channel).Exchange(timeout=10)
        try:
            await call.write(Frame(join=Join(wire_version=version, job="job", attempt=1)))
            return (await call.read()).reachable
        except grpc.aio.AioRpcError, asyncio.InvalidStateError:
            return await call.code()


def test_only_members_with_our_certificates_get_in():
    async def test(network):
        ours, address = network.authority, network.address
        foreign = Authority().issue("bank")
        foreign = Credentials(foreign.key, foreign.certificate, ours.certificate)
        direct = [("grpc.enable_http_proxy", 0), ("grpc.ssl_target_name_override", "coordinator")]
        anonymous = grpc.ssl_channel_credentials(certificate_pem(ours.certificate))
        return {
            "member": await answer(dial(address, ours.issue("bank"))),
            "no TLS": await answer(grpc.aio.insecure_channel(address, direct)),
            "no certificate": await answer(grpc.aio.secure_channel(address, anonymous, direct)),
            "foreign certificate": await answer(dial(address, foreign)),
            "not in the job": await answer(dial(address, ours.issue("insurer"))),
            "other version": await answer(dial(address, ours.issue("bank")), WIRE_VERSION + 1),
        }

    assert play(test, "grpc") == {
        "member": "bank",
        "no TLS": grpc.StatusCode.UNAVAILABLE,
        "no certificate": grpc.StatusCode.UNAVAILABLE,
        "foreign certificate": grpc.StatusCode.UNAVAILABLE,
        "not in the job": grpc.StatusCode.PERMISSION_DENIED,
        "other version": grpc.StatusCode.FAILED_PRECONDITION,
    }


def test_a_member_cannot_speak_in_anothers_name():
    async def test(network):
        network.transport("bank")
        telco = network.transport("telco")
        header = Header(job="job", attempt=1, sender="shop", receiver="bank")
        await telco.put(Envelope(header=header))
        await telco.get()

    with pytest.raises(FedloomError, match="telco may speak only in its own name"):
        play(test, "grpc")


def test_a_party_cannot_pose_as_the_coordinator():
    async def test(network):
        await network.server.stop(None)
        network.server = listen(network.address, network.authority.issue("telco"))
        await network.server.start()
        return await answer(dial(network.address, network.authority.issue("bank")))

    assert play(test, "grpc") == grpc.StatusCode.UNAVAILABLE


def test_a_dropped_connection_loses_and_repeats_nothing():
    bodies = [Seed(value=os.urandom(3 << 20)) for _ in range(15)]

    async def test(network):
        bank, shop, _ = await network.links()

        async def send():
            for body in bodies:
                await bank.send(BULK, body, to="shop")

        sending, received = asyncio.create_task(send()), []
        for number in range(len(bodies)):
            if number in (1, 7):
                await network.server.stop(None)
                await network.start_relay()
            received.append(await shop.recv(BULK))
        await sending
        return received == bodies

    assert play(test, "grpc")


def test_a_wait_ends_when_the_relay_stays_away():
    async def test(network):
        _, shop, _ = await network.links()
        await network.server.stop(None)
        await shop.recv(BULK)

    with pytest.raises(FedloomError, match="coordinator could not be reached for 1 s"):
        play(test, "grpc", patience=1)
