"""Approval, standing policy, the queue and the audit log, on running daemons."""

import json
import shutil
import time

import pytest

import fedloom
from fedloom.node_client import NodeClient
from fedloom_core.spec.job import Job
from support.deployment import Deployment, command, launch, read_until
from support.tables import made_up

ALWAYS = {"telco": {"ask": "always"}}


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with Deployment(tmp_path_factory.mktemp("federation"), ["bank", "telco"]) as federation:
        yield federation.start()


@pytest.fixture
def federation(running):
    shutil.rmtree(running.folders["bank"] / "trainings", ignore_errors=True)
    return running


@pytest.fixture
def bank(federation):
    return federation.folders["bank"]


@pytest.fixture
def telco(federation):
    return federation.folders["telco"]


@pytest.fixture
def case(tmp_path):
    return made_up(tmp_path, "linear")


def begin(job, node):
    with NodeClient.at(node) as client:
        return client.submit(Job.parse(job, "")).id


def eventually(look):
    deadline = time.monotonic() + 60
    while not (found := look()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def story(node, job):
    return [entry.event for entry in fedloom.audit(node=node) if entry.job == job]


def test_a_job_waits_in_sight_until_its_owner_approves(federation, bank, telco, case):
    job = case.job(protocol="two-party", batch_size=200, epochs=1, validation=0)
    submitting = launch("submit", federation.file_for(job), "--as", telco)
    job_id = read_until(submitting, "job ").split()[-1]
    read_until(submitting, "for bank: its owner has yet to approve")
    assert "waiting    by telco  bank: its owner has" in command("jobs", "--as", telco).stdout
    assert not any(daemon.children() for daemon in federation.daemons.values())

    shown = " ".join(command("approvals", "--as", bank).stdout.split())
    assert f"{job_id}: telco asks for" in shown and "`own`" in shown and "label `y`" in shown
    assert "`mini-batches`" in shown and "telco would learn" in shown
    refused = command("approve", job_id, "--as", telco)
    assert refused.returncode == 1 and "waits for your approval" in refused.stderr

    assert "mini-batches" in command("approve", job_id, "--as", bank).stdout
    assert submitting.wait(60) == 0
    assert story(bank, job_id) == ["asked", "approved", "used", "succeeded"]
    assert "leave: mini-batches" in command("audit", "--as", bank).stdout


def test_a_rejection_gives_its_reason_and_uses_nothing(federation, bank, telco, case):
    job_id = begin(federation.job_for(case.job(), **ALWAYS), bank)
    assert list(eventually(lambda: fedloom.approvals(node=telco))[0].leaves) == ["this-job"]
    fedloom.reject(job_id, node=telco, reason="not this quarter")
    failure = eventually(lambda: fedloom.jobs(node=bank)[0].failure)
    assert failure == "telco: its owner rejected the job: not this quarter"
    with pytest.raises(fedloom.FedloomError, match="cannot be resumed"):
        fedloom.resume(job_id, node=bank)
    assert "used" not in story(telco, job_id) + story(bank, job_id)


def test_a_question_and_its_answer_outlast_restarts(federation, bank, telco, case):
    job_id = begin(federation.job_for(case.job(), bank={"ask": "always"}, **ALWAYS), bank)
    eventually(lambda: fedloom.approvals(node=telco))
    fedloom.approve(job_id, node=telco)
    for daemon in federation.daemons.values():
        daemon.kill()
        daemon.wait()
    federation.start()
    eventually(lambda: fedloom.approvals(node=bank))
    assert not fedloom.approvals(node=telco)
    federation.job_for(case.job(), **ALWAYS)  # a change of policy is an answer too
    assert fedloom.resume(job_id, node=bank).rows == 400


def test_leave_that_shows_only_after_matching_is_asked_for_then(federation, bank, case):
    fedloom.submit(federation.job_for(case.job(validation=0)), node=bank)
    case.tables["telco"] = case.tables["telco"][1:]
    job_id = begin(federation.job_for(case.job(validation=0)), bank)
    assert list(eventually(lambda: fedloom.approvals(node=bank))[0].leaves) == ["similar-rows"]
    fedloom.approve(job_id, node=bank)
    assert fedloom.resume(job_id, node=bank).rows == 399


def test_standing_policy_sets_algorithms_and_a_quota(federation, bank, telco, case):
    with pytest.raises(fedloom.FedloomError, match=r'^telco: .*\["linear"\] to `algorithms`'):
        fedloom.submit(federation.job_for(case.job(), telco={"algorithms": ["PSI"]}), node=bank)
    used = {e.job for e in fedloom.audit(node=telco) if (e.event, e.by) == ("used", "bank")}
    job = federation.job_for(case.job(), telco={"jobs_per_day": len(used) + 1})
    assert fedloom.submit(job, node=bank).rows == 400
    with pytest.raises(fedloom.FedloomError, match=r"^telco: bank has used up its quota"):
        fedloom.submit(job, node=bank)


def test_jobs_take_turns_on_a_busy_node(federation, bank, telco, case):
    endless = federation.job_for(case.job(protocol="two-party", learning_rate=1e-3, epochs=1000))
    (file := telco / "node.toml").write_text("max_jobs = 1\n" + file.read_text())
    first, second, third = (begin(endless, bank) for _ in range(3))

    def states():
        return {job.id: (job.state, job.waiting) for job in fedloom.jobs(node=bank)}

    queued = ("waiting", {"telco": "its node is busy with other jobs"})
    eventually(lambda: states()[third] == states()[second] == queued)
    fedloom.cancel(first, node=bank)
    eventually(lambda: states()[second][0] == "running")
    assert states()[third] == queued
    assert [fedloom.cancel(job, node=bank).state for job in (third, second)] == ["cancelled"] * 2
    eventually(lambda: not list(federation.root.glob("*/state/*")))


@pytest.mark.parametrize("harm", ["change", "remove", "swap", "cut"])
def test_an_altered_audit_log_is_noticed(tmp_path, harm):
    from fedloom_core.store.audit import AuditLog, Entry

    node = fedloom.init(tmp_path, address="localhost:1", parties=["bank", "telco"])["bank"]
    for number in range(4):
        AuditLog(node).record(Entry("used", "telco", ["loans"], f"job-{number}"))
        with (node / "audit.jsonl").open("a") as file:
            file.write('{"cut off by a cra')
    head = fedloom.audit(node=node)[3].hash
    a, b, c, d, _ = (file := node / "audit.jsonl").read_text().splitlines(keepends=True)
    changed = json.dumps(json.loads(b) | {"by": "shop"}) + "\n"
    lines = {"change": [a, changed, c, d], "remove": [a, c, d], "swap": [a, c, b, d], "cut": [a, b]}
    file.write_text("".join(lines[harm]))
    with pytest.raises(fedloom.FedloomError, match="cut short" if harm == "cut" else "at line 2"):
        fedloom.audit(node=node, through=head)
