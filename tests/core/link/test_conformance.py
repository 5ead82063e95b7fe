"""What a link does on every transport."""

import asyncio
import os

import pytest

from fedloom_core.errors import FedloomError
from fedloom_core.link.session import CHUNK_BYTES
from fedloom_core.link.steps import GUEST, HOST, PARTY, Step
from fedloom_protos.v1.bodies_pb2 import Count, Seed, Turn
from fedloom_protos.v1.jobs_pb2 import JobStatus
from support.network import JOB, play

NUMBER = Step("number", PARTY, PARTY, Count, "")
BULK = Step("bulk", PARTY, PARTY, Seed, "")
ORDER = Step("order", GUEST, HOST, Count, "")
TURN = Step("turn", GUEST, HOST, Turn, "")

pytestmark = pytest.mark.parametrize("kind", ["memory", "grpc"])


def test_messages_of_one_step_keep_their_order(kind):
    async def test(network):
        bank, shop, _ = await network.links()
        for value in range(300):
            await bank.send(NUMBER, Count(value=value), to="shop")
        return [(await shop.recv(NUMBER, "bank")).value for _ in range(300)]

    assert play(test, kind) == list(range(300))


def test_a_message_is_found_by_sender_scope_and_step(kind):
    async def test(network):
        bank, shop, telco = await network.links()
        await bank.scope("round", 1).send(NUMBER, Count(value=1))
        await bank.scope("round", 2).send(NUMBER, Count(value=2))
        await bank.scope("round", 2).send(ORDER, Count(value=3))
        await telco.scope("round").scope(2).send(NUMBER, Count(value=4))
        second = shop.scope("round", 2)
        assert (await second.recv(ORDER)).value == 3
        assert {k: v.value for k, v in (await second.gather(NUMBER)).items()} == {
            "bank": 2,
            "telco": 4,
        }
        assert (await shop.scope("round", 1).recv(NUMBER, "bank")).value == 1

    play(test, kind)


@pytest.mark.parametrize("size", [0, CHUNK_BYTES - 4, CHUNK_BYTES - 3, 80 << 20])
def test_bodies_of_any_size_cross_in_both_directions_at_once(kind, size):
    """Neither reads until it has sent, and the largest passes the window and the memory budget."""
    body = Seed(value=os.urandom(size))

    async def swap(link, peer):
        await link.send(BULK, body, to=peer)
        return await link.recv(BULK, peer) == body

    async def test(network):
        bank, shop, _ = await network.links()
        return await asyncio.gather(swap(bank, "shop"), swap(shop, "bank"))

    assert play(test, kind) == [True, True]


def test_followers_visit_the_leaders_scopes(kind):
    async def test(network):
        bank, shop, _ = await network.links()
        for scope in (("pass", 1), ("pass", 2), ()):
            await bank.scope("train").lead(TURN, *scope)
        return [scope.path async for scope in shop.scope("train").follow(TURN)]

    assert play(test, kind) == ["train/pass/1", "train/pass/2"]


def test_a_wait_ends_when_the_sender_has_finished(kind):
    async def test(network):
        _, shop, _ = await network.links()
        await network.sessions["bank"].say_goodbye()
        await shop.recv(ORDER)

    with pytest.raises(FedloomError, match="bank finished without sending `order`"):
        play(test, kind)


def test_a_step_is_only_for_its_roles_and_its_body(kind):
    async def test(network):
        bank, shop, _ = await network.links()
        for misuse in (shop.send(ORDER, Count()), bank.send(ORDER, Seed()), bank.recv(ORDER)):
            with pytest.raises(TypeError):
                await misuse

    play(test, kind)


def test_each_pair_and_scope_has_its_own_seed(kind):
    async def test(network):
        bank, shop, telco = await network.links()
        assert bank.seed_with("shop") == shop.seed_with("bank")
        seeds = {bank.seed_with("shop"), bank.seed_with("telco"), telco.seed_with("shop")}
        assert len({*seeds, bank.scope("other").seed_with("shop")}) == 4

    play(test, kind)


def test_members_who_were_shown_different_jobs_do_not_connect(kind):
    async def test(network):
        other = JobStatus(id=JOB.id, attempt=1, spec='{"other": 1}', submitter="bank")
        await asyncio.gather(network.link("bank"), network.link("shop", job=other))

    with pytest.raises(FedloomError, match=r"not signed by \w+ for this job"):
        play(test, kind, roles={"bank": GUEST, "shop": HOST})
