"""Questions between nodes, past a coordinator that reads, repeats, changes and loses them."""

import asyncio
from dataclasses import replace

import pytest

from fedloom_algorithms.blocks.secure_sum import is_spoilt, masked, total
from fedloom_core.identity.authority import Authority
from fedloom_core.link.answering import Answerer
from fedloom_core.link.asking import Asker
from fedloom_core.link.circle import Refusal
from fedloom_protos.v1.letters_pb2 import Letter, Question, ScoreQuestion

HOSTS = ["shop", "telco"]
QUESTION = Question(score=ScoreQuestion(ids=["person-7"]))


class Carrier:
    def __init__(self):
        self.authority, self.seen, self.enquiries = Authority(), [], []
        self.meddle = lambda letter: letter
        self.nodes = {"bank": Asker(self.authority.issue("bank"), self.post_from("bank"))}
        self.pins = self.authority.issue("bank").pins
        for name in HOSTS:
            self.start(name)

    def start(self, name, issued_to=None, **changes):
        async def respond(enquiry):
            self.enquiries.append((name, enquiry))
            return b"the score"

        credentials = replace(self.authority.issue(issued_to or name), **changes)
        self.nodes[name] = Answerer(credentials, self.post_from(name), respond)

    def post_from(self, sender):
        def post(sent):
            letter = Letter.FromString(sent.SerializeToString())
            receiver, letter.peer = letter.peer, sender
            self.seen.append((receiver, letter))
            if letter := self.meddle(letter):
                asyncio.get_running_loop().call_soon(self.nodes[receiver].hear, letter)

        return post

    async def ask(self, seconds=30):
        return await self.nodes["bank"].ask(HOSTS, QUESTION, seconds)


def test_the_carrier_reads_nothing_and_can_have_nothing_answered_twice():
    async def play():
        assert await carrier.ask() == dict.fromkeys(HOSTS, b"the score")
        recorded = [(to, letter) for to, letter in carrier.seen if to in HOSTS]
        for to, letter in [*recorded[::-1], *recorded]:
            carrier.nodes[to].hear(letter)
        await asyncio.sleep(0)
        assert len(carrier.enquiries) == 2

    carrier = Carrier()
    asyncio.run(play())
    carried = b"".join(letter.SerializeToString() for _, letter in carrier.seen)
    assert b"person-7" not in carried and b"the score" not in carried


def test_hosts_share_a_new_seed_for_each_question_even_across_losses_and_restarts():
    async def play():
        await carrier.ask()
        carrier.meddle = lambda letter: None
        with pytest.raises(Refusal, match="shop, telco: its node did not answer"):
            await carrier.ask(0.01)
        carrier.meddle = lambda letter: letter
        await carrier.ask()
        for name in HOSTS:
            carrier.start(name)
        await carrier.ask()

    carrier = Carrier()
    asyncio.run(play())
    shops = [enquiry.seeds["telco"] for name, enquiry in carrier.enquiries if name == "shop"]
    telcos = [enquiry.seeds["shop"] for name, enquiry in carrier.enquiries if name == "telco"]
    assert shops == telcos and len(set(shops)) == 3


def test_an_earlier_answer_does_not_pass_for_a_later_one():
    def swap(letter):
        if letter.HasField("answer"):
            letter.answer = earlier[letter.peer]
        return letter

    async def play():
        await carrier.ask()
        earlier.update({sent.peer: sent.answer for _, sent in carrier.seen if sent.answer})
        carrier.meddle = swap
        await carrier.ask()

    carrier, earlier = Carrier(), {}
    with pytest.raises(Refusal, match="altered, replayed"):
        asyncio.run(play())


def test_the_coordinator_cannot_stand_in_for_a_host():
    (carrier := Carrier()).start("telco", issued_to="coordinator")
    with pytest.raises(Refusal, match="not signed by telco"):
        asyncio.run(carrier.ask())
    assert not any(letter.question for _, letter in carrier.seen)


@pytest.mark.parametrize(
    ("forged", "message"),
    [
        ("telco", "telco's key is not the one that bank has pinned"),
        ("bank", "does not accept this one's keys.*`fedloom trust bank=FINGERPRINT"),
    ],
)
def test_the_authority_cannot_stand_in_for_a_member(forged, message):
    carrier = Carrier()
    own = replace(Authority(carrier.authority.key).issue(forged), pins=carrier.pins)
    post = carrier.post_from(forged)
    carrier.nodes[forged] = Asker(own, post) if forged == "bank" else Answerer(own, post, None)
    with pytest.raises(Refusal, match=message):
        asyncio.run(carrier.ask())
    assert not carrier.enquiries


def test_a_host_that_stops_trusting_another_leaves_their_open_circle():
    async def play():
        await carrier.ask()
        held[0] = {"bank": held[0]["bank"]}
        await carrier.ask()

    carrier = Carrier()
    held = [carrier.pins()]
    carrier.start("shop", pins=lambda: held[0])
    with pytest.raises(Refusal, match="shop: telco's key is not pinned by shop"):
        asyncio.run(play())


def test_a_host_takes_on_only_so_much_from_one_asker():
    async def play():
        async def respond(_):
            await released.wait()
            return b"the score"

        released, bank = asyncio.Event(), carrier.nodes["bank"]
        shop = carrier.authority.issue("shop")
        carrier.nodes["shop"] = Answerer(shop, carrier.post_from("shop"), respond)
        large = Question(score=ScoreQuestion(body=bytes(2 << 20)))
        asking = [asyncio.create_task(bank.ask(["shop"], large, 60)) for _ in range(33)]
        with pytest.raises(Refusal, match="shop: it has too many unanswered questions"):
            await asking.pop()
        released.set()
        await asyncio.gather(*asking)
        await bank.ask(["shop"], large, 60)

    carrier = Carrier()
    asyncio.run(play())


def test_an_id_that_one_host_lacks_hides_the_others_part():
    seed = bytes(32)
    shop = masked([1.5, 2.0], 8, "shop", {"telco": seed}, "test")
    telco = masked([-4.0, None], 8, "telco", {"shop": seed}, "test")
    both, one = total([shop, telco])
    assert both == -2.5 * 256 and is_spoilt(one)
    assert all(map(is_spoilt, total([shop])))
