"""What a member cannot do to a real coordinator, or to jobs that it is not in."""

import asyncio
import json

import grpc
import pytest

import fedloom
from fedloom_core.identity.authority import Authority
from fedloom_core.identity.credentials import Credentials
from fedloom_core.transport.channels import WIRE_VERSION
from fedloom_protos.v1 import jobs_pb2 as wire
from fedloom_protos.v1.letters_pb2 import Letter
from fedloom_protos.v1.relay_pb2 import Envelope, Frame, Header, Join, Numbered
from fedloom_protos.v1.relay_pb2_grpc import RelayStub
from support.deployment import Deployment
from support.members import Caller, ending

RELAY, ATTEND = "Relay/Exchange", "Jobs/Attend"
ARRIVAL = wire.NodeMessage(arrival=wire.Arrival(wire_version=WIRE_VERSION))
MIB = 1 << 20


@pytest.fixture(scope="module")
def hub(tmp_path_factory):
    names = ["bank", "telco", "shop", "leaver"]
    with Deployment(tmp_path_factory.mktemp("hub"), names, silence_seconds=600.0) as deployment:
        yield deployment.start("coordinator")
        log = deployment.log("coordinator")
        assert "Traceback" not in log and "internal error" not in log, log


@pytest.fixture
def play(hub):
    """Runs `async def test(bank, partner, shop, job)`; the job runs, and shop is not in it."""

    async def run(test, partner):
        names = ("bank", partner, "shop")
        callers = [Caller(hub.address, Credentials.load(hub.folders[name])) for name in names]
        bank, other, _ = [await caller.attend() for caller in callers]
        spec = {"algorithm": "psi", "parties": {name: {"data": "ids"} for name in names[:2]}}
        job = await bank.jobs.Submit(wire.JobSpec(json=json.dumps(spec)))
        for party in (bank, other):
            await party.say(readiness=wire.Readiness(job=job.id, attempt=1, max_jobs=9))
        try:
            await test(*callers, await bank.job_in(wire.RUNNING))
        finally:
            await bank.jobs.Cancel(wire.JobId(id=job.id))
            await asyncio.gather(*(caller.channel.close() for caller in callers))

    return lambda test, partner="telco": asyncio.run(asyncio.wait_for(run(test, partner), 90))


def joining(job):
    return Frame(join=Join(wire_version=WIRE_VERSION, job=job.id, attempt=job.attempt))


def envelope(to_job, chunk=b"", **fields):
    usual = {"job": to_job.id, "attempt": 1, "sender": "bank", "receiver": "telco"}
    return Frame(numbered=Numbered(envelope=Envelope(header=Header(**usual | fields), chunk=chunk)))


async def refusal(call):
    with pytest.raises(grpc.RpcError) as refused:
        await call
    return refused.value.details()


async def on_relay(caller, job):
    call = RelayStub(caller.channel).Exchange()
    await call.write(joining(job))
    await call.read()
    return call


def test_an_outsider_cannot_see_cancel_resume_end_or_join_a_job(play):
    async def test(bank, _, shop, job):
        assert not (await shop.jobs.List(wire.ListJobs())).jobs
        for method in (shop.jobs.Cancel, shop.jobs.Resume):
            real, none = [await refusal(method(wire.JobId(id=id))) for id in (job.id, "none")]
            assert real.replace(job.id, "none") == none
        assert await shop.refusal(RELAY, joining(job)) == "shop is in no such job"
        await refusal(shop.jobs.Submit(wire.JobSpec(json=job.spec)))
        await shop.say(outcome=wire.Outcome(job=job.id, attempt=1, failure={"message": "no"}))
        await shop.say(readiness=wire.Readiness(job=job.id, attempt=1, needs_approval=True))
        await shop.say(letter=Letter(peer="shop"))
        await shop.hear("letter")
        await shop.attend(unsettled=[job.id], abandoned=[job.id])
        await shop.say(letter=Letter(peer="shop"))
        while not (message := await shop.line.read()).HasField("letter"):
            assert not message.job.spec
        assert (await bank.jobs.List(wire.ListJobs())).jobs[0] == job

    play(test)


def test_a_key_that_the_authority_made_in_a_members_name_is_turned_away(hub, play):
    async def test(bank, telco, _, job):
        forged = Authority.load(hub.root / "authority").issue("telco")
        impostor = Caller(hub.address, forged)
        for why in (
            await refusal(impostor.jobs.Cancel(wire.JobId(id=job.id))),
            await impostor.refusal(RELAY, joining(job)),
            await impostor.refusal(ATTEND, ARRIVAL),
        ):
            assert "telco's key is not the one that coordinator has pinned" in why
        await impostor.channel.close()
        await bank.say(letter=Letter(peer="telco"))
        assert (await telco.hear("letter")).peer == "bank"

    play(test)


def test_bad_frames_end_only_their_own_stream(play):
    async def test(bank, telco, _, job):
        receiving = await on_relay(telco, job)
        for frame, why in [
            (b"\xff" * 9, "malformed"),
            (Frame(unreachable="telco"), "malformed"),
            (joining(job), "malformed"),
            (envelope(job, bytes(2 * MIB)), "too large"),
            (envelope(job, receiver="shop"), "within its own job"),
            (envelope(job, receiver="bank"), "within its own job"),
            (envelope(job, job="other"), "within its own job"),
            (envelope(job, attempt=2), "within its own job"),
            (envelope(job, sender="telco"), "in its own name"),
        ]:
            assert why in await bank.refusal(RELAY, joining(job), frame)
        await bank.refusal(RELAY, joining(job), bytes(5 * MIB))
        assert "wire version" in await bank.refusal(RELAY, b"\xff")
        await (await on_relay(bank, job)).write(envelope(job, b"sound"))
        while not (frame := await receiving.read()).HasField("numbered"):
            pass
        assert frame.numbered.envelope.chunk == b"sound"

    play(test)


def test_nothing_that_one_member_says_breaks_anothers_connection(play):
    async def test(bank, telco, shop, job):
        stages = wire.Outcome(job=job.id, attempt=1, bytes_by_stage={"x" * 100: 1})
        for frames in ([b"\xff"], [ARRIVAL, b"\xff"], [ARRIVAL, wire.NodeMessage(outcome=stages)]):
            assert "malformed or too large" in await shop.refusal(ATTEND, *frames)
        assert "over 1 MiB" in await refusal(shop.jobs.Submit(wire.JobSpec(json=" " * 2 * MIB)))
        await telco.say(letter=Letter(peer="bank", question=bytes(4 * MIB - 20)))
        failure = wire.Failure(message="x" * (4 * MIB - 60))
        await telco.say(outcome=wire.Outcome(job=job.id, attempt=1, failure=failure))
        assert (await bank.job_in(wire.FAILED)).failure.party == "telco"

    play(test)


def test_a_flood_to_a_member_that_does_not_read_takes_bounded_memory(hub, play):
    async def test(bank, telco, _, job):
        stalled, sending = await on_relay(telco, job), await on_relay(bank, job)
        before = peak = daemon.memory_info().rss
        frame, letter = envelope(job, bytes(MIB)), Letter(peer="telco", answer=bytes(MIB))
        for _ in range(300):
            await sending.write(frame)
            await bank.say(letter=letter)
            peak = max(peak, daemon.memory_info().rss)
        stalled.cancel()
        assert peak - before < 250 * MIB

    daemon = hub.daemons["coordinator"]
    play(test)


def test_removal_ends_open_streams_and_jobs(hub, play):
    async def test(bank, leaver, _, job):
        relayed = await on_relay(leaver, job)
        fedloom.remove("leaver", node=hub.folders["coordinator"])
        assert "removed from the federation" in await ending(leaver.line)
        await ending(relayed)
        failure = (await bank.job_in(wire.FAILED)).failure
        assert (failure.party, failure.resumable) == ("leaver", False)
        assert "was removed" in await refusal(leaver.jobs.List(wire.ListJobs()))

    play(test, "leaver")
