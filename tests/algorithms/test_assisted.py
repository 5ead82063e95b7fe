"""`psi = "assisted"` against Python's sets, and against the same jobs without it."""

from unittest import mock

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fedloom
from fedloom import in_process
from fedloom.inputs import load_job
from fedloom_algorithms.blocks.declaration import MATCHES, TAG_KEY, TAGS
from fedloom_algorithms.blocks.tags import TAGS_AT_ONCE, find
from fedloom_algorithms.registry import plan
from fedloom_core.link.bodies import split
from fedloom_core.runtime.consent import check_offers
from fedloom_core.runtime.plan import Circumstances
from fedloom_core.spec.offer import Offer, Offers
from support.recording import recorded
from support.tables import made_up, read

alike_tags = st.lists(st.tuples(*[st.sampled_from([0, 1, 2, 2**64 - 1])] * 2), unique=True)


@given(alike_tags, alike_tags)
def test_tags_that_share_a_word_are_told_apart(wanted, among):
    found = find(*(np.array(tags, np.uint64).reshape(-1, 2) for tags in (wanted, among)))
    assert found.tolist() == [among.index(tag) if tag in among else -1 for tag in wanted]


def psi_job(folder, **lists):
    for name, ids in lists.items():
        pl.DataFrame({"id": ids}).write_csv(folder / f"{name}.csv")
    parties = {name: {"data": str(folder / f"{name}.csv")} for name in lists}
    return {"algorithm": "psi", "parties": parties, "options": {"psi": "assisted"}}


def planned(job, independent=True):
    return plan(load_job(job), Circumstances("bank", independent))


def people(count, step):
    numbers = np.random.default_rng(step).permutation(count) * step
    return [f"person-{'é' * (number % 11)}{number}" for number in numbers.tolist()]


def test_real_processes_find_the_intersection_of_long_lists(tmp_path):
    lists = {"bank": people(TAGS_AT_ONCE + 1, 2), "telco": people(TAGS_AT_ONCE, 3)}
    fedloom.run(psi_job(tmp_path, **lists), tmp_path / "out")
    shared = set(lists["bank"]) & set(lists["telco"])
    for name, ids in lists.items():
        found = read(tmp_path / "out" / name / "intersection.csv")["id"].to_list()
        assert found == [key for key in ids if key in shared]


def test_the_coordinator_gets_only_fresh_sorted_tags_and_parties_only_their_own_matches(tmp_path):
    lists = {"bank": people(300, 1), "telco": people(200, 2), "shop": people(100, 3)}
    job, seen = psi_job(tmp_path, **lists), []
    for _ in range(2):
        with recorded() as recording:
            assert fedloom.run(job, tmp_path / "out", in_process=True).rows == 50
        assert recording.undeclared(planned(job)) == []
        received = recording.bytes_to("coordinator")
        assert b"person-" not in received and recording.of(TAG_KEY)[0].body.value not in received
        for name in lists:
            sent = b"".join(m.body.data for m in recording.of(TAGS) if m.sender == name)
            assert (np.diff(np.frombuffer(sent, "<u8")[::2].astype(object)) > 0).all()
            assert {m.step for m in recording if m.receiver == name} <= {TAG_KEY, MATCHES}
            assert int.from_bytes(recording.of(MATCHES, name)[0].body.data).bit_count() == 50
        seen.append({tag for m in recording.of(TAGS) for tag in split(m.body.data, 16)})
    assert len(seen[0]) == len(set().union(*lists.values())) and seen[0].isdisjoint(seen[1])


def test_training_with_a_second_alignment_and_scoring_give_the_same_scores(tmp_path):
    case = made_up(tmp_path, rows=500).change("bank", month=np.arange(500) % 5)
    case.tables["telco"] = case.tables["telco"].sample(fraction=0.9, shuffle=True, seed=0)
    later = {"validation_column": "month", "validation_from": 4, "epochs": 2}
    case.run(**later)
    expected = case.scores()
    with recorded() as recording:
        case.run(psi="assisted", **later)
        fedloom.predict(case.out, data=case.write(), out=tmp_path / "new.csv", in_process=True)
    assert [m.scope for m in recording.of(TAG_KEY)] == ["align", "rematch", "align"]
    assert case.scores().drop("score").equals(expected.drop("score"))
    both = read(tmp_path / "new.csv").join(expected, on="id")
    assert len(both) == 450 and np.allclose(both["score"], both["score_right"], atol=1e-5)


def test_a_later_attempt_does_not_match_again(tmp_path):
    once = in_process._run_in_own_loop

    def twice(attempts, job):
        once(attempts, job)
        job.attempt = 2
        once(attempts, job)

    job = psi_job(tmp_path, bank=people(30, 1), telco=people(30, 2))
    with recorded() as recording, mock.patch.object(in_process, "_run_in_own_loop", twice):
        assert fedloom.run(job, tmp_path / "out", in_process=True).rows == 15
    assert len(recording.of(MATCHES)) == 2


def test_a_training_with_no_shared_id_says_so(tmp_path):
    with pytest.raises(fedloom.FedloomError, match="no id is shared by bank and telco"):
        made_up(tmp_path).change("telco", id=people(400, 11)).run(psi="assisted")


@pytest.mark.parametrize("algorithm", ["psi", "linear", "trees", "scorecard", "transfer", "pvfed"])
def test_it_needs_an_independent_coordinator_and_leave_from_every_party(algorithm):
    parties = {"bank": {"data": "own", "label": "y"}, "telco": {"data": "own"}}
    job = {"algorithm": algorithm, "parties": parties, "options": {"PSI": "Assisted"}}
    assert planned(job).trusts_coordinator
    for name in parties:
        with pytest.raises(fedloom.FedloomError, match=r'leave = \["assisted-psi"'):
            check_offers(planned(job), name, Offers(data={"own": Offer(ask="never")}))
    with pytest.raises(fedloom.FedloomError, match="needs an independent coordinator"):
        planned(job, independent=False)
    with pytest.raises(fedloom.FedloomError, match="psi: should be 'diffie-hellman' or 'assisted'"):
        planned(job | {"options": {"psi": "fast"}})
