"""Whatever bytes a decoder is given, it returns a sound value or raises a FedloomError."""

import asyncio
import contextlib
import json
from types import SimpleNamespace

import numpy as np
import pytest
from google.protobuf.message import DecodeError
from hypothesis import given, settings
from hypothesis import strategies as st

from fedloom_core.crypto import boxes
from fedloom_core.crypto.paillier import PublicKey
from fedloom_core.errors import FedloomError
from fedloom_core.identity.authority import Authority
from fedloom_core.identity.papers import Invitation, read_request, write_request
from fedloom_core.link.answering import Answerer
from fedloom_core.link.asking import Asker
from fedloom_core.link.bodies import from_big_integers, from_tensor, to_big_integers, to_tensor
from fedloom_core.link.decoding import decode
from fedloom_core.link.inbox import Address, Inbox
from fedloom_core.link.sealing import Handshake
from fedloom_core.link.spool import Spool
from fedloom_core.link.steps import GUEST, HOST, Step
from fedloom_core.link.vectors import recv_vector
from fedloom_core.spec.federation import Federation
from fedloom_core.spec.job import Job, Party
from fedloom_protos.v1 import bodies_pb2 as wire
from fedloom_protos.v1.letters_pb2 import Letter, Question, ScoreQuestion
from fedloom_protos.v1.relay_pb2 import Envelope, Frame, Header
from support.network import JOB, play

AUTHORITY = Authority()
BANK, SHOP = AUTHORITY.issue("bank"), AUTHORITY.issue("shop")
NUMBERS = Step("numbers", GUEST, HOST, wire.Tensor, "")
thoroughly = settings(max_examples=100)
refused = contextlib.suppress(FedloomError)

# Damage to a sound encoding gets much further into a decoder than noise does.
splices = st.tuples(st.integers(0, 4000), st.integers(0, 3), st.binary(max_size=3))
flips = st.tuples(st.integers(0, 4000), st.just(1), st.binary(min_size=1, max_size=1))
damage = st.lists(flips | splices, min_size=1, max_size=3)
sizes = st.integers(0, 4) | st.sampled_from([2**31, 2**32 - 1])
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=3,
)


def damaged(encoded, edits):
    for place, length, new in edits:
        place %= len(encoded) or 1
        encoded = encoded[:place] + new + encoded[place + length :]
    return encoded


@thoroughly
@given(
    st.sampled_from(["int16", "int16", "object", ""]),
    st.lists(sizes | st.sampled_from([2**63, 2**64 - 1]), max_size=3),
    st.binary(max_size=8),
)
def test_tensors(dtype, shape, data):
    tensor = wire.Tensor(dtype=dtype, shape=shape, data=data)
    with refused:
        assert to_tensor(from_tensor(tensor, np.int16)) == tensor


@thoroughly
@given(sizes, st.binary(max_size=8))
def test_long_integers(width, data):
    message = wire.BigIntegers(width=width, data=data)
    with refused:
        assert to_big_integers(from_big_integers(message), width) == message


@given(st.lists(st.integers(0, 3), max_size=2))
def test_vectors(shape):
    async def recv(_):
        return to_tensor(np.ones(shape))

    with refused:
        asyncio.run(recv_vector(SimpleNamespace(recv=recv), NUMBERS, 3, np.float64))
        assert shape == [3]


@thoroughly
@given(damage)
def test_hellos(edits):
    hello = Handshake(SHOP, JOB).hello()
    with refused:
        offered = decode(wire.Hello, damaged(hello.SerializeToString(), edits), "shop")
        Handshake(BANK, JOB).accept("shop", offered)
        assert offered.exchange_key == hello.exchange_key


@pytest.mark.parametrize("key", [b"", bytes(31), bytes(32), (1).to_bytes(32, "little")])
def test_a_signed_key_that_is_no_key(key):
    shop = Handshake(SHOP, JOB)
    shop._key = SimpleNamespace(public_key=lambda: SimpleNamespace(public_bytes_raw=lambda: key))
    with pytest.raises(FedloomError, match="shop sent a key that is malformed"):
        Handshake(BANK, JOB).accept("shop", shop.hello())


@thoroughly
@given(damage)
def test_sealed_envelopes_and_boxes(edits):
    bank, shop = Handshake(BANK, JOB), Handshake(SHOP, JOB)
    header = Header(job="job", attempt=1, scope="a/1", step="b", sender="bank", receiver="shop")
    sent = bank.accept("shop", shop.hello()).close(header, b"words")
    with refused:
        envelope = decode(Envelope, damaged(sent.SerializeToString(), edits), "bank")
        assert shop.accept("bank", bank.hello()).open(envelope) == b"words"
        envelope.DiscardUnknownFields()
        assert envelope == sent
    with refused:
        assert boxes.open_(bytes(32), damaged(boxes.close(bytes(32), b"words"), edits)) == b"words"


@settings(max_examples=60)
@given(st.integers(0, 1), damage)
def test_a_session_gives_the_message_or_fails_or_ignores_it(turn, edits):
    def meddling(inner):
        async def put(envelope):
            if envelope.header.sender == "bank" and next(turns) == turn:
                with contextlib.suppress(DecodeError):
                    forged = Envelope.FromString(damaged(envelope.SerializeToString(), edits))
                    forged.header.receiver = "shop"
                    await inner.put(forged)
            await inner.put(envelope)

        return SimpleNamespace(put=put, get=inner.get)

    async def test(network):
        bank, shop = await network.links(wrap=meddling)
        await bank.send(NUMBERS, sent := to_tensor(np.arange(3)))
        assert await shop.recv(NUMBERS) == sent

    turns = iter(range(9))
    with refused:
        play(test, roles={"bank": GUEST, "shop": HOST})


@pytest.mark.parametrize("last", [True, False], ids=["messages", "chunks"])
def test_an_endless_run_is_refused(last):
    inbox = Inbox(Spool(None))
    with pytest.raises(FedloomError, match="bank sent a run of messages"):
        for _ in range(200_000):
            inbox.add(Address("bank", "scope", "step"), b"", last)


@thoroughly
@given(st.integers(0, 3), damage)
def test_letters(turn, edits):
    def post_from(sender, receiver):
        def post(letter):
            letter.peer, copies = sender, [letter]
            if next(turns) == turn:
                with contextlib.suppress(DecodeError):
                    copies.insert(0, Letter.FromString(damaged(letter.SerializeToString(), edits)))
            for copy in copies:
                asyncio.get_running_loop().call_soon(nodes[receiver].hear, copy)

        return post

    async def respond(enquiry):
        assert enquiry.question == question
        return b"the score"

    async def ask():
        asyncio.get_running_loop().set_exception_handler(lambda _, fault: faults.append(fault))
        with refused:
            assert await nodes["bank"].ask(["shop"], question, 0.05) == {"shop": b"the score"}

    turns, faults, question = iter(range(99)), [], Question(score=ScoreQuestion(ids=["7"]))
    nodes = {"bank": Asker(BANK, post_from("bank", "shop"))}
    nodes["shop"] = Answerer(SHOP, post_from("shop", "bank"), respond)
    asyncio.run(ask())
    assert not faults


@settings(max_examples=6)
@given(st.lists(damage, min_size=20, max_size=20))
def test_relay_frames(all_edits):
    header = Header(job="job", attempt=1, sender="bank", receiver="shop")
    sound = Frame(numbered={"number": 5, "envelope": {"header": header}}).SerializeToString()

    async def test(network):
        for edits in all_edits:
            ending = await network.end_of_stream("bank", [damaged(sound, edits)])
            assert ending.name in ("OK", "PERMISSION_DENIED")

    play(test, "grpc")


@thoroughly
@given(st.sampled_from([*Job.model_fields, *Party.model_fields]), values, st.just([]) | damage)
def test_jobs(setting, value, edits):
    job = {"algorithm": "psi", "parties": {"a": {"data": "x"}, "b": {"data": "y"}}}
    (job if setting in Job.model_fields else job["parties"]["a"])[setting] = value
    with refused:
        Job.from_json(damaged(json.dumps(job).encode(), edits).decode(errors="replace")).to_json()


@given(damage)
def test_paillier_keys(private_key, edits):
    sound = private_key.public_key.to_message().SerializeToString()
    with refused:
        key = PublicKey.from_message(decode(wire.PaillierKey, damaged(sound, edits), "bank"))
        assert key.n.bit_length() >= 2048


@given(st.sampled_from([0, 1, 511, 512, 513, 1024]), st.sampled_from([b"\x00", b"\x5a", b"\xff"]))
def test_ciphertexts(private_key, length, filler):
    with contextlib.suppress(FedloomError):
        read = private_key.public_key.read(wire.Ciphertexts(digits=filler * length))
        assert 512 * len(read) == length


@pytest.fixture(scope="module")
def papers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("papers")
    write_request(folder / "request", "bank", BANK.key)
    federation = Federation(address="localhost:1", parties=["bank"])
    listed = {"bank": BANK.fingerprint}
    Invitation(BANK.certificate, BANK.authority, federation, listed).save(folder / "invitation")
    return folder


@thoroughly
@given(damage)
def test_requests_and_invitations(papers, edits):
    (file := papers / "damaged").write_bytes(damaged((papers / "request").read_bytes(), edits))
    with refused:
        assert read_request(file) == ("bank", BANK.key.public_key())
    file.write_bytes(damaged((papers / "invitation").read_bytes(), edits))
    with refused:
        assert Invitation.load(file).certificate.public_key() == BANK.key.public_key()
