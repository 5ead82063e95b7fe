"""Daemons that stay up, and jobs submitted through them."""

import shutil

import numpy as np
import pytest

import fedloom
from support.deployment import Deployment, command, launch, read_until, still_running
from support.pooled import distance_from_pooled
from support.tables import made_up, read

STRICT = {"bank": {"ask": "never"}}


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with Deployment(tmp_path_factory.mktemp("federation"), ["bank", "telco", "shop"]) as federation:
        yield federation.start("coordinator", "bank", "telco")


@pytest.fixture
def federation(running):
    shutil.rmtree(running.folders["bank"] / "trainings", ignore_errors=True)
    return running


@pytest.fixture
def bank(federation):
    return federation.folders["bank"]


def test_train_list_and_score_by_the_commands(federation, bank, tmp_path):
    case = made_up(tmp_path)
    done = command("submit", federation.file_for(case.job()), "--as", bank, "--out", case.out)
    assert done.returncode == 0, done.stderr
    assert "400 rows matched" in done.stdout and "pass 3: loss" in done.stderr
    assert sorted(path.name for path in case.out.iterdir()) == ["bank", "summary.json"]
    assert distance_from_pooled(case) < 1e-3

    job, *rest = command("jobs", "--as", federation.folders["telco"]).stdout.split()[:5]
    assert rest == ["logistic", "succeeded", "by", "bank"]
    data = ["--data", "bank=own", "--data", "telco=own"]
    for model in (job, case.out):
        done = command("predict", model, "--as", bank, *data, "--out", tmp_path / "new.csv")
        assert done.returncode == 0, done.stderr
        np.testing.assert_allclose(read(tmp_path / "new.csv")["score"], case.scores()["score"])
    done = command(
        "predict", job, "--as", federation.folders["telco"], *data, "--out", tmp_path / "x"
    )
    assert done.returncode == 1 and "only the model's guest gets scores" in done.stderr


def test_a_host_that_submits_gets_no_labels_scores_or_figures(federation, tmp_path):
    case = made_up(tmp_path)
    result = fedloom.submit(
        federation.job_for(case.job()), node=federation.folders["telco"], out=case.out
    )
    assert [path.name for path in result.files] == [
        "manifest.json",
        "model.json",
        "report.html",
        "summary.json",
    ]
    assert not result.metrics and "losses" not in result.summary


def test_a_node_that_is_not_connected(federation, bank, tmp_path):
    file = federation.file_for(made_up(tmp_path, widths=(2, 2, 2)).job())
    done = command("submit", file, "--as", bank)
    assert done.returncode == 1
    assert "shop: its node is not connected; start it with `fedloom node" in done.stderr
    done = command("submit", file, "--as", federation.folders["shop"])
    assert done.returncode == 1 and "shop: its node is not running; start it" in done.stderr


def test_a_port_or_folder_in_use(federation, bank):
    second = command("coordinator", federation.folders["coordinator"])
    assert second.returncode == 1
    assert f"cannot listen on {federation.address}: Address already in use" in second.stderr
    second = command("node", bank)
    assert second.returncode == 1 and "already running" in second.stderr


def test_a_name_is_never_a_path(federation, bank, tmp_path):
    job = federation.job_for(made_up(tmp_path).job())
    job["parties"]["telco"]["data"] = str(tmp_path / "telco.csv")
    with pytest.raises(
        fedloom.FedloomError, match=r"^telco: its node offers no dataset"
    ) as refusal:
        fedloom.submit(job, node=bank)
    assert "It offers" not in str(refusal.value)


def test_a_hosts_bad_id_stays_on_its_node(federation, bank, tmp_path):
    case = made_up(tmp_path)
    case.tables["telco"] = case.tables["telco"][[*range(400), 3]]
    with pytest.raises(fedloom.FedloomError, match=r"^telco: ") as refusal:
        fedloom.submit(federation.job_for(case.job()), node=bank)
    assert "person-00003" in federation.log("telco")
    assert "person" not in str(refusal.value) + federation.log("coordinator") + federation.log(
        "bank"
    )


def test_a_dataset_is_only_for_its_members(federation, bank, tmp_path):
    job = federation.job_for(made_up(tmp_path).job(), telco={"members": ["shop"]})
    with pytest.raises(fedloom.FedloomError, match=r'^telco: .*adds \["bank"\] to `members`'):
        fedloom.submit(job, node=bank)


def test_the_line_in_a_refusal_gives_the_leave(federation, bank, tmp_path):
    job = made_up(tmp_path, rows=600).job(protocol="two-party", batch_size=200, epochs=1)
    line = r'leave = \["mini-batches"\] under \[data.own\] in node.toml'
    with pytest.raises(fedloom.FedloomError, match=f"^bank: .*{line}"):
        fedloom.submit(federation.job_for(job, **STRICT), node=federation.folders["telco"])
    allowed = federation.job_for(job, bank={"leave": ["mini-batches"]})
    assert fedloom.submit(allowed, node=bank).rows == 600


def test_only_the_owner_can_lower_a_guard(federation, bank, tmp_path):
    job, lower = made_up(tmp_path, "linear", rows=100).job(), {"guards": {"min_rows": 50}}
    with pytest.raises(fedloom.FedloomError, match=r"^bank: training needs at least 200 rows"):
        fedloom.submit(federation.job_for(job, telco=lower), node=bank)
    with pytest.raises(fedloom.FedloomError, match=r"^telco: training needs at least 200 rows"):
        fedloom.submit(federation.job_for(job, bank=lower), node=bank)
    assert fedloom.submit(federation.job_for(job, bank=lower, telco=lower), node=bank).rows == 100


def test_an_owner_can_fix_what_its_columns_are_for(federation, bank, tmp_path):
    case, fixed = made_up(tmp_path, "linear"), {"telco": {"id": "id", "labels": ["x0"]}}
    for setting, value in (("features", ["X0", "x1"]), ("id", "x1")):
        job = federation.job_for(case.job(), **fixed)
        job["parties"]["telco"][setting] = value
        with pytest.raises(fedloom.FedloomError, match=r"^telco: .*not offered for that use"):
            fedloom.submit(job, node=bank)
    done = fedloom.submit(federation.job_for(case.job(), **fixed), node=bank)
    model = (federation.folders["telco"] / "results" / done.job / "model.json").read_text()
    assert '"x1"' in model and '"x0"' not in model


def test_equations_from_many_trainings_add_up(federation, bank, tmp_path):
    case = made_up(tmp_path, "linear", rows=200, widths=(2, 24))
    job = federation.job_for(case.job(validation=0), **STRICT)

    def train(first):
        job["parties"]["telco"]["features"] = [f"x{j}" for j in range(first, first + 8)]
        return fedloom.submit(job, node=bank).rows

    assert train(0) == train(8) == 200
    with pytest.raises(fedloom.FedloomError, match="similar-rows"):
        train(16)


def test_training_again_on_nearly_the_same_rows_would_show_a_label(federation, bank, tmp_path):
    case = made_up(tmp_path, "linear")
    x, y = case.tables["telco"].drop("id").to_numpy(), case.tables["bank"]["y"].to_numpy()
    assert (x.T @ y - x[1:].T @ y[1:]) / x[0] == pytest.approx([y[0]] * 4)
    for _ in range(2):  # the very same rows show nothing new
        fedloom.submit(federation.job_for(case.job(validation=0)), node=bank)
    case.tables["telco"] = case.tables["telco"][1:]
    with pytest.raises(fedloom.FedloomError, match=r'^bank: .*leave = \["similar-rows"\]'):
        fedloom.submit(federation.job_for(case.job(validation=0), **STRICT), node=bank)
    allowed = federation.job_for(case.job(validation=0), bank={"leave": ["similar-rows"]})
    assert fedloom.submit(allowed, node=bank).rows == 399


def test_any_party_can_cancel(federation, bank, tmp_path):
    endless = made_up(tmp_path).job(protocol="coordinated", learning_rate=0.01, epochs=1000)
    submitting = launch("submit", federation.file_for(endless), "--as", bank)
    job = read_until(submitting, "job ").split()[-1]
    read_until(submitting, "epoch 1")
    workers = [child for daemon in federation.daemons.values() for child in daemon.children()]
    assert "cancelled" in command("cancel", job, "--as", federation.folders["telco"]).stdout
    assert "telco: cancelled the job" in submitting.communicate(timeout=30)[1]
    assert submitting.returncode == 1
    assert len(workers) == 3 and not still_running(workers)
    assert not (bank / "results" / job).exists()


def test_without_an_independent_coordinator_the_default_needs_none(tmp_path):
    with Deployment(tmp_path / "f", ["bank", "telco"], coordinator_run_by="bank") as federation:
        case, node = made_up(tmp_path), federation.start().folders["bank"]
        result = fedloom.submit(federation.job_for(case.job(epochs=2)), node=node)
        assert result.summary["spec"]["options"]["protocol"] == "two-party"
        with pytest.raises(fedloom.FedloomError, match="needs an independent coordinator"):
            fedloom.submit(federation.job_for(case.job(protocol="exact")), node=node)
