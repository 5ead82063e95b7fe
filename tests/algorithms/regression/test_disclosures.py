"""All that each role receives, recorded and held against what the job declares."""

import itertools

import numpy as np
import pytest

import fedloom
from fedloom.inputs import load_job
from fedloom_algorithms.blocks.declaration import GUEST_POINTS, HOST_POINTS
from fedloom_algorithms.registry import plan
from fedloom_algorithms.regression import steps
from fedloom_algorithms.regression.exact.veil import PADDED_ROWS, unveil
from fedloom_core.crypto.curve import hash_to_curve
from fedloom_core.crypto.paillier import Ciphertexts
from fedloom_core.link.bodies import from_big_integers, from_tensor, split
from fedloom_core.runtime.plan import Circumstances
from fedloom_protos.v1 import bodies_pb2 as wire
from support.ciphertexts import as_integers
from support.pooled import joined
from support.recording import recorded
from support.tables import made_up

JOBS = {
    "exact": ("logistic", (2, 3), {}),
    "exact, two hosts": ("logistic", (2, 3, 2), {}),
    "exact, linear": ("linear", (2, 3), {}),
    "exact, Poisson": ("poisson", (2, 3), {}),
    "coordinated": ("logistic", (2, 3, 2), {"protocol": "coordinated"}),
    "two-party": ("logistic", (2, 3), {"protocol": "two-party"}),
    "mini-batches": ("linear", (2, 3), {"protocol": "two-party", "batch_size": 200, "epochs": 2}),
}


@pytest.fixture(scope="module")
def record(tmp_path_factory):
    """A job's case, its plan and its recording. Each job runs once."""
    done = {}

    def record(name):
        if name not in done:
            algorithm, widths, options = JOBS[name]
            case = made_up(tmp_path_factory.mktemp("job"), algorithm, 520, widths)
            case.tables["telco"] = case.tables["telco"][10:]
            with recorded() as recording:
                case.run(**options)
            planned = plan(load_job(case.job(**options)), Circumstances("bank", True))
            done[name] = case, planned, recording
        return done[name]

    return record


every_job = pytest.mark.parametrize("name", JOBS)


@every_job
def test_the_steps_sent_and_all_that_a_role_can_read_are_declared(record, name):
    _, planned, recording = record(name)
    assert recording.undeclared(planned) == []


@every_job
def test_no_id_value_or_label_is_sent(record, name):
    case, planned, recording = record(name)
    for member, (owner, table) in itertools.product(planned.roles, case.tables.items()):
        received = recording.bytes_to(member)
        assert b"person-" not in received
        for row in table.sample(5, seed=0).iter_rows(named=True):
            assert hash_to_curve(row["id"]) not in received
            assert np.float64(row["x0"]).tobytes() not in received, owner
    labels = case.tables["bank"]["y"].to_numpy()[10:40]
    assert all(labels.tobytes() not in recording.bytes_to(member) for member in planned.roles)


@every_job
def test_what_a_host_reads_in_the_clear_does_not_grow_with_the_rows(record, name):
    _, _, recording = record(name)
    readable = [m for m in recording if m.receiver == "telco" and not m.step.opaque]
    for message in (m for m in readable if not m.scope.startswith("align")):
        assert message.body.ByteSize() <= 4 * 256 + 16, message.step.name


@every_job
def test_no_ciphertext_is_sent_twice(record, name):
    _, _, recording = record(name)
    bodies = {id(m.body): m.body for m in recording if m.step.body is wire.Ciphertexts}
    sent = [c for body in bodies.values() for c in split(body.digits, 512)]
    assert len(set(sent)) == len(sent) > 400


@pytest.mark.parametrize("protocol", ["exact", "coordinated", "two-party"])
def test_every_ciphertext_sent_is_freshly_randomised(tmp_path, monkeypatch, protocol):
    """c mod n is the randomiser's alone, so a value that was computed from others, or one with a
    plaintext merely added, repeats a residue that its sender read or computed."""
    held, create = set(), Ciphertexts.__init__

    def hold(self, key, residues):
        create(self, key, residues)
        held.update(c % key.n for c in key.ring.to_ints(residues))

    with recorded() as recording:
        append, fresh = recording.append, []

        def check(message):
            if message.step.body is wire.Ciphertexts:
                residues = [
                    int.from_bytes(c[:256], "little") for c in split(message.body.digits, 512)
                ]
                fresh.append(held.isdisjoint(residues) and 1 not in residues)
            append(message)

        recording.append = check
        monkeypatch.setattr(Ciphertexts, "__init__", hold)
        made_up(tmp_path, rows=260, widths=(2, 2)).run(protocol=protocol, epochs=3)
    assert len(fresh) >= 8 and all(fresh) and len(held) > 400


def test_the_guest_cannot_strip_its_part_from_the_residuals(record):
    """The host knows [[u_host]]; were [[r]] only that times 1 + u·n, it would read the labels."""
    _, _, recording = record("coordinated")
    n = int.from_bytes(recording.of(steps.PUBLIC_KEY)[0].body.n)
    parts = [as_integers(m.body, n) for m in recording.of(steps.HOST_PART)[:2]]
    residuals = as_integers(recording.of(steps.RESIDUALS)[0].body, n)
    assert all(r % n != a * b % n for r, a, b in zip(residuals, *parts, strict=True))


@pytest.mark.parametrize(
    ("name", "step"),
    [
        ("coordinated", steps.OPENED_GRADIENT),
        ("coordinated", steps.OPENED_LOSS),
        ("two-party", steps.OPENED),
        ("exact, two hosts", steps.HOST_SCORES),
        ("exact, two hosts", steps.DOT_PRODUCTS),
    ],
    ids=lambda value: getattr(value, "name", value),
)
def test_masked_numbers_fill_their_range(record, name, step):
    _, _, recording = record(name)
    for message in recording.of(step):
        top = 8 * message.body.width
        assert all(
            2 ** (top - 40) < v < 2**top - 2 ** (top - 40) for v in from_big_integers(message.body)
        )


def test_the_coordinator_sees_sizes_but_not_rows_or_signs(record):
    case, _, recording = record("exact")
    last = recording.of(steps.VEILED_SCORES)[-2:]
    parts = [from_tensor(message.body, np.uint64) for message in last]
    for part in parts:  # alone, each is uniform
        assert abs((part >> np.uint64(56)).mean() - 127.5) < 2
    seen = unveil(parts)[:, 0]
    _, _, train = joined(case)
    p = case.scores()["score"].to_numpy()[train]
    z = np.log(p / (1 - p))
    assert len(seen) == PADDED_ROWS
    assert np.abs(np.abs(seen)[:, None] - np.abs(z[:20])).min(axis=0).max() < 2e-3
    assert abs(np.corrcoef(np.abs(seen[: len(z)]), np.abs(z))[0, 1]) < 0.25
    assert abs((seen > 0).mean() - 0.5) < 0.01


def test_each_job_blinds_ids_anew(record):
    first, second = (record(name)[2] for name in ("exact", "two-party"))
    for step in (GUEST_POINTS, HOST_POINTS):
        a, b = (set(split(recording.of(step)[0].body.data, 32)) for recording in (first, second))
        assert len(a) > 500 and a.isdisjoint(b)


def test_explain_lists_the_declared_disclosures(record):
    case, planned, _ = record("exact, two hosts")
    explained = fedloom.explain(case.job())
    assert {fact for facts in explained.learns.values() for fact in facts} == {
        disclosure.fact for disclosure in planned.disclosures
    }
    assert {name: list(needed) for name, needed in explained.leave.items()} == {
        "telco": ["pairwise-matches"],
        "shop": ["pairwise-matches"],
    }
