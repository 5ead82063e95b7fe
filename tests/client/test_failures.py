"""Members that die, freeze or run out of disk in the middle of a job."""

import os
import shutil
import subprocess
import time

import numpy as np
import pytest

import fedloom
from fedloom_core.spec.federation import Federation
from fedloom_core.store.models import Manifest
from support.deployment import Deployment, command, launch, read_until, still_running
from support.faults import Trials
from support.pooled import distance_from_pooled
from support.tables import made_up


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with Deployment(tmp_path_factory.mktemp("f"), ["bank", "telco"], silence_seconds=12) as started:
        yield started.start()


@pytest.fixture
def federation(running):
    shutil.rmtree(running.folders["bank"] / "trainings", ignore_errors=True)
    yield running
    assert not any("Traceback" in running.log(name) for name in running.daemons)


def begin(federation, case):
    bank = federation.folders["bank"]
    submitting = launch("submit", federation.file_for(case.job()), "--as", bank, "--out", case.out)
    job = read_until(submitting, "job ").split()[-1]
    read_until(submitting, "pass 2")
    return submitting, job


def has_no_state(federation):
    deadline = time.monotonic() + 10
    while list(federation.root.glob("*/state/*")) and time.monotonic() < deadline:
        time.sleep(0.05)
    return not list(federation.root.glob("*/state/*"))


@pytest.mark.parametrize(
    ("victim", "harm"),
    [("telco", "kill its worker"), ("bank", "terminate"), ("coordinator", "kill")],
)
def test_the_job_goes_on_without_aligning_or_encrypting_again(federation, tmp_path, victim, harm):
    submitting, job = begin(federation, case := made_up(tmp_path))
    daemon, kept = federation.daemons[victim], federation.folders["telco"] / "state" / job
    names = "align.npz", "train.npz", "train.bank-0-0.annex"
    written = {name: (kept / name).stat().st_mtime_ns for name in names}
    if harm == "kill its worker":
        daemon.children()[0].kill()
    else:
        getattr(daemon, harm)()
        assert daemon.wait() == (0 if harm == "terminate" else -9)
        federation.start(victim)
    read_until(submitting, "attempt 2")
    read_until(submitting, "ids matched before")
    read_until(submitting, "pass 3")
    assert written == {name: (kept / name).stat().st_mtime_ns for name in written}
    errors = submitting.communicate(timeout=60)[1]
    assert submitting.returncode == 0, errors
    assert distance_from_pooled(case) < 1e-3 and has_no_state(federation)


@pytest.mark.parametrize(
    ("victim", "message"),
    [("telco", "telco: its node has been silent for 12 s"), ("coordinator", "coordinator: ")],
)
def test_after_a_long_absence_it_fails_by_name_and_is_resumed(
    federation, tmp_path, victim, message
):
    submitting, job = begin(federation, case := made_up(tmp_path))
    bank, daemon = federation.folders["bank"], federation.daemons[victim]
    workers = [child for other in federation.daemons.values() for child in other.children()]
    daemon.suspend() if victim == "telco" else daemon.kill()
    if victim == "telco":
        daemon.children()[0].suspend()
    errors = submitting.communicate(timeout=60)[1]
    assert submitting.returncode == 1 and message in errors and "Traceback" not in errors
    assert f"`fedloom resume {job} --as {bank}`" in errors
    if victim == "telco":
        daemon.resume()
    else:
        daemon.wait()
        federation.start(victim)
    assert not still_running(workers)
    listed = fedloom.jobs(node=bank)[0]
    assert (listed.state, listed.resumable) == ("failed", True)
    done = command("resume", job, "--as", bank, "--out", case.out)
    assert done.returncode == 0 and "ids matched before" in done.stderr, done.stderr
    assert distance_from_pooled(case) < 1e-3 and has_no_state(federation)


def test_a_file_that_changed_between_attempts_is_not_mixed_with_the_old(federation, tmp_path):
    submitting, _ = begin(federation, case := made_up(tmp_path))
    table = case.tables["telco"]
    case.tables["telco"] = table.with_columns(table["x0"].reverse())
    case.job()
    federation.daemons["telco"].children()[0].kill()
    errors = submitting.communicate(timeout=60)[1]
    assert submitting.returncode == 0, errors
    assert distance_from_pooled(case) < 1e-3


def test_random_kills_leave_the_undisturbed_result(federation, tmp_path):
    trials = Trials(federation, made_up(tmp_path).job(), tmp_path)
    for seed in range(3):
        np.testing.assert_allclose(trials.disturbed(seed)[0], trials.expected, atol=1e-6)


@pytest.fixture
def small_disk(tmp_path):
    (folder := tmp_path / "disk").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", folder]
    if os.geteuid() or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("it takes root to mount a small disk")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def test_a_full_disk_is_named_and_loses_nothing(small_disk, tmp_path):
    case = made_up(tmp_path, "linear")
    with Deployment(tmp_path / "f", ["bank", "telco"]) as federation:
        bank, telco = federation.folders["bank"], federation.folders["telco"]
        telco.symlink_to(shutil.move(telco, small_disk))
        job = federation.start().job_for(case.job())
        first = fedloom.submit(job, node=bank)
        for room in (0, 100_000):  # too little to note the job; too little for its checkpoint
            with (small_disk / "ballast").open("wb") as ballast:
                os.posix_fallocate(ballast.fileno(), 0, shutil.disk_usage(small_disk).free - room)
            with pytest.raises(fedloom.FedloomError, match=r"^telco: its disk is full; free"):
                fedloom.submit(job, node=bank)
            (small_disk / "ballast").unlink()
            assert fedloom.resume(fedloom.jobs(node=bank)[0].id, node=bank).rows == 400
        assert Manifest.of_usable(telco / "results" / first.job)
        assert [entry.event for entry in fedloom.audit(node=telco)].count("succeeded") == 3
        assert "Traceback" not in federation.log("telco")


def test_by_default_silence_is_noticed_within_a_minute():
    federation = Federation(address="localhost:1", parties=["bank", "telco"])
    assert federation.silence_seconds + 2 * federation.heartbeat_seconds < 60
