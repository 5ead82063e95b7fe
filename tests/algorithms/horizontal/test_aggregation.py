"""What the coordinator receives, and what it does about bad or late updates."""

import asyncio
import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fedloom
from fedloom.inputs import load_job
from fedloom_algorithms.horizontal import steps
from fedloom_algorithms.horizontal.aggregation import masking, visible
from fedloom_algorithms.horizontal.learner import Learner
from fedloom_algorithms.registry import plan
from fedloom_core.crypto import shamir
from fedloom_core.link.bodies import from_tensor
from fedloom_core.link.link import Link
from fedloom_core.runtime.plan import Circumstances
from support.recording import recorded
from support.sites import distance, made_up

every_aggregation = pytest.mark.parametrize("aggregation", ["masked", "paillier", "plain"])


@given(st.binary(min_size=32, max_size=32))
def test_any_threshold_of_shares_gives_the_secret_and_fewer_do_not(secret):
    shares = list(enumerate(shamir.share(secret, 3, 5)))
    assert {shamir.recover(dict(some)) for some in itertools.combinations(shares, 3)} == {secret}
    assert shamir.recover(dict(shares[:2])) != secret


def test_the_survivors_of_a_round_outlast_a_restart(tmp_path):
    assert masking.Ledger(tmp_path).admits("train/1", ["a", "b", "c"])
    with (tmp_path / "survivors.jsonl").open("a") as file:
        file.write('\n["train/2", ["a"')  # cut short by a crash
    assert masking.Ledger(tmp_path).admits("train/2", ["b", "c", "d"])
    again = masking.Ledger(tmp_path)
    assert again.admits("train/1", ["a", "b", "c"])
    assert not again.admits("train/1", ["a", "b", "c", "d"]) and not again.admits("train/2", ["a"])


@pytest.mark.parametrize(
    ("algorithm", "aggregation"),
    [("fedgen", "masked"), ("fedper", "masked"), ("fedavg", "paillier"), ("fedavg", "plain")],
)
def test_what_is_received_is_declared(tmp_path, algorithm, aggregation):
    sites = made_up(tmp_path)
    with recorded() as recording:
        sites.run(algorithm, rounds=2, aggregation=aggregation)
    job = load_job(sites.job(algorithm, aggregation=aggregation))
    planned = plan(job, Circumstances("a", True))
    in_rounds = {m.step for m in recording if m.scope.startswith("train")} | {steps.NEWS}
    assert in_rounds == set(planned.loop)
    for message in recording:
        role = planned.roles[message.receiver]
        declared = {step for d in planned.disclosures if role in d.learner for step in d.through}
        assert message.step.opaque or message.step in declared, message.step.name
    assert [leave.name for leave in planned.leaves] == ["plain-updates"] * (aggregation == "plain")
    final = sites.weights()["0.weight"].tobytes()[:16]
    assert (final in recording.bytes_to("a")) == (aggregation != "paillier")
    if algorithm == "fedper":
        shared = sum(tensor.size for tensor in sites.weights("a", "shared").values())
        assert {m.body.size for m in recording.of(steps.LAYOUT)} == {shared}


def test_two_parties_need_leave(tmp_path):
    sites = made_up(tmp_path, rows=(50, 50))
    assert list(fedloom.explain(sites.job()).leave["a"]) == ["two-parties"]
    assert sites.run(rounds=1).summary["rounds"] == 1


def test_a_masked_update_is_noise_even_when_the_update_is_zero(tmp_path):
    with recorded() as recording:
        made_up(tmp_path).run(rounds=2, steps=0)
    sent = [
        from_tensor(m.body, np.uint64) for m in recording.of(steps.MASKED) if "train" in m.scope
    ]
    for words in [*sent, sum(sent[4:8]), sent[4] - sent[8]]:
        assert abs((words >> np.uint64(56)).mean() - 127.5) < 8
    assert len(np.unique(np.concatenate(sent))) == sum(map(len, sent))


def without_d(sites, monkeypatch, **options):
    """One round in which d has the statistics counted, but gives no update."""
    honest = Learner.round
    with monkeypatch.context() as patch:
        patch.setattr(
            Learner, "round", lambda self, *rest: honest(self, *rest) * (len(self.train) != 100)
        )
        sites.run(rounds=1, validation=0, **options)
    return sites.weights()


@every_aggregation
@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda v: v * np.float32("nan"), "holds NaN"),
        (lambda v: v + 1e9, "is too large"),
        (lambda v: v[:-1], "values, and the model needs"),
        (lambda v: v[10**9], "its training failed (IndexError)"),
    ],
    ids=["NaN", "too large", "short", "error"],
)
def test_a_bad_update_is_left_out_by_name(tmp_path, monkeypatch, aggregation, spoil, reason):
    sites, honest = made_up(tmp_path, hidden=[4]), Learner.round
    expected = without_d(sites, monkeypatch)

    def spoilt(self, *rest):
        return spoil(honest(self, *rest)) if len(self.train) == 100 else honest(self, *rest)

    monkeypatch.setattr(Learner, "round", spoilt)
    (absence,) = sites.run(rounds=1, validation=0, aggregation=aggregation).summary["absences"]
    assert absence.startswith("d missed a round") and reason in absence
    assert distance(sites.weights("d"), expected) < 1e-6
    assert sites.history()["parties"].to_list() == [3]


def test_the_coordinator_checks_a_plain_update_itself(tmp_path, monkeypatch):
    send = visible.Contributor.contribute

    async def poisoned(self, link, vector):
        await send(self, link, vector * np.float32("nan" if link.name == "d" else 1))

    monkeypatch.setattr(visible.Contributor, "contribute", poisoned)
    sites = made_up(tmp_path)
    assert (
        "d missed a round: its update holds NaN"
        in sites.run(rounds=1, aggregation="plain").summary["absences"][0]
    )
    assert all(np.isfinite(tensor).all() for tensor in sites.weights().values())


def slow(monkeypatch, names, scope, step):
    send = Link.send

    async def delayed(link, sent, body, to=None):
        if link.name in names and (link.path, sent) == (scope, step):
            await asyncio.sleep(3)
        await send(link, sent, body, to)

    monkeypatch.setattr(Link, "send", delayed)


def test_a_late_masked_update_is_never_added_or_unmasked(tmp_path, monkeypatch):
    sites = made_up(tmp_path, hidden=[4])
    expected = without_d(sites, monkeypatch)
    slow(monkeypatch, "d", "train/1", steps.SENT)
    with recorded() as recording:
        (absence,) = sites.run(rounds=1, validation=0, deadline=1).summary["absences"]
    assert absence == "d missed a round: it missed the deadline of 1 s."
    assert distance(sites.weights("d"), expected) < 1e-6
    (survivors,) = {
        tuple(m.body.names) for m in recording.of(steps.SURVIVORS) if m.scope == "train/1"
    }
    assert survivors == ("a", "b", "c")


def test_a_deadline_waits_for_a_quorum(tmp_path, monkeypatch):
    slow(monkeypatch, "bcd", "train/1", steps.EXCUSE)
    sites = made_up(tmp_path)
    sites.run(rounds=1, deadline=1)
    assert sites.history()["parties"][0] >= 3


def test_parties_unmask_nothing_below_the_threshold_whatever_they_are_told(tmp_path, monkeypatch):
    send = Link.send

    async def too_few(link, step, body, to=None):
        if step is steps.SURVIVORS and link.path.startswith("train/") and link.path != "train/0":
            body = type(body)(names=body.names[:2])
        await send(link, step, body, to)

    monkeypatch.setattr(Link, "send", too_few)
    with (
        recorded() as recording,
        pytest.raises(fedloom.FedloomError, match="will not unmask too few"),
    ):
        made_up(tmp_path).run()
    assert not any(m.body.shares for m in recording.of(steps.REVEAL) if m.scope == "train/1")
