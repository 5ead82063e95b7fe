"""What the relay can do with the envelopes that pass through it: nothing."""

import asyncio
from dataclasses import dataclass

import pytest

from fedloom_core.errors import FedloomError
from fedloom_core.identity.authority import Authority
from fedloom_core.link.sealing import Handshake
from fedloom_core.link.steps import GUEST, HOST, Step
from fedloom_protos.v1.bodies_pb2 import Seed
from fedloom_protos.v1.relay_pb2 import Envelope, Header
from support.network import JOB, play

SECRET = Step("secret", GUEST, HOST, Seed, "")
PAIR = {"bank": GUEST, "shop": HOST}
WORDS = b"the labels of our customers"


@dataclass
class Meddling:
    """A transport on which each sealed envelope becomes those that `meddle` returns."""

    inner: object
    meddle: object

    async def put(self, envelope):
        for passed in self.meddle(envelope) if envelope.header.step == "secret" else [envelope]:
            await self.inner.put(passed)

    async def get(self):
        return await self.inner.get()


def send_twice(meddle):
    async def test(network):
        bank, shop = await network.links(wrap=lambda inner: Meddling(inner, meddle))
        for _ in range(2):
            await bank.send(SECRET, Seed(value=WORDS))
        await asyncio.sleep(0)
        return [(await shop.recv(SECRET)).value for _ in range(2)]

    return play(test, roles=PAIR)


def changed(envelope, chunk=None, **fields):
    header = Header()
    header.CopyFrom(envelope.header)
    for name, value in fields.items():
        setattr(header, name, value)
    return [Envelope(header=header, chunk=chunk or envelope.chunk)]


def test_the_relay_sees_only_noise():
    seen = []
    assert send_twice(lambda envelope: seen.append(envelope) or [envelope]) == [WORDS, WORDS]
    assert not any(WORDS[:8] in envelope.SerializeToString() for envelope in seen)
    assert seen[0].chunk != seen[1].chunk


@pytest.mark.parametrize(
    "meddle",
    [
        lambda e: changed(e, chunk=bytes([e.chunk[0] ^ 1]) + e.chunk[1:]),
        lambda e: changed(e, scope="elsewhere"),
        lambda e: changed(e, last=False),
        lambda e: [e, e],
    ],
    ids=["body", "scope", "last flag", "replay"],
)
def test_meddling_is_noticed(meddle):
    with pytest.raises(FedloomError, match="from bank was altered, replayed or reordered"):
        send_twice(meddle)


def test_the_coordinators_own_keys_do_not_open_a_message_between_parties():
    authority = Authority()
    bank, shop, relay = (Handshake(authority.issue(n), JOB) for n in (*PAIR, "coordinator"))
    envelope = bank.accept("shop", shop.hello()).close(Header(sender="bank"), WORDS)
    for name, party in zip(PAIR, (bank, shop), strict=True):
        with pytest.raises(FedloomError):
            relay.accept(name, party.hello()).open(envelope)
    assert shop.accept("bank", bank.hello()).open(envelope) == WORDS


def test_no_one_can_put_its_own_key_in_a_partys_place():
    authority = Authority()
    bank, shop, relay = (Handshake(authority.issue(n), JOB) for n in (*PAIR, "coordinator"))
    swapped = shop.hello()
    swapped.exchange_key = relay.hello().exchange_key
    for hello in (swapped, relay.hello(), Handshake(Authority().issue("shop"), JOB).hello()):
        with pytest.raises(FedloomError, match="not signed by shop"):
            bank.accept("shop", hello)


def test_a_card_that_the_authority_made_in_a_partys_name_is_refused():
    async def test(network):
        bank, _ = await network.links()
        network.authority.issue("telco")
        forged = Authority(network.authority.key).issue("telco")
        bank.post_with("telco", Handshake(forged, JOB).hello())

    with pytest.raises(FedloomError, match="telco's key is not the one that bank has pinned"):
        play(test, roles=PAIR)
