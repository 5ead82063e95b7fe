"""Members that die or freeze in the middle of a job."""

import pytest

import fedloom
from fedloom_core.spec.federation import Federation
from support.deployment import Deployment, launch, read_until, still_running
from support.tables import made_up


@pytest.mark.parametrize(
    ("victim", "harm", "message"),
    [
        ("telco", "kill", "telco: its node has been silent for 6 s"),
        ("telco", "suspend", "telco: its node has been silent for 6 s"),
        ("telco", "kill its worker", "telco: its worker process was killed"),
        ("telco", "terminate", "telco: its node was stopped"),
        ("coordinator", "kill", "coordinator"),
    ],
)
def test_the_job_fails_by_name_and_the_next_one_runs(tmp_path, victim, harm, message):
    case = made_up(tmp_path)
    with Deployment(tmp_path / "f", ["bank", "telco"], silence_seconds=6) as federation:
        bank, daemon = federation.folders["bank"], federation.start().daemons[victim]
        endless = case.job(protocol="coordinated", learning_rate=0.01, epochs=1000)
        submitting = launch("submit", federation.file_for(endless), "--as", bank)
        read_until(submitting, "epoch 1")
        workers = [child for other in federation.daemons.values() for child in other.children()]
        if harm == "kill its worker":
            daemon.children()[0].kill()
        else:
            getattr(daemon, harm)()
        errors = submitting.communicate(timeout=60)[1]
        assert submitting.returncode == 1 and message in errors and "Traceback" not in errors
        if harm == "suspend":
            daemon.resume()
        elif harm != "kill its worker":
            daemon.wait()
            federation.start(victim)
        assert not still_running(workers)
        assert fedloom.submit(federation.job_for(case.job(epochs=2)), node=bank).rows == 400
        assert [job.state for job in fedloom.jobs(node=bank)] == ["succeeded", "failed"]
        assert not any("Traceback" in federation.log(name) for name in federation.daemons)


def test_by_default_silence_is_noticed_within_a_minute():
    federation = Federation(address="localhost:1", parties=["bank", "telco"])
    assert federation.silence_seconds + 2 * federation.heartbeat_seconds < 60
