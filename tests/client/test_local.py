"""`run` and `demo`, as commands."""

import json
import os
import signal
import subprocess
import sys

import pytest
import tomli_w

from support.deployment import command, launch, read_until, still_running
from support.tables import made_up, read


@pytest.mark.parametrize("protocol", ["exact", "coordinated", "two-party"])
def test_the_demo_and_what_it_suggests_next(tmp_path, protocol):
    unused_proxy = os.environ | {"https_proxy": "http://127.0.0.1:1", "no_proxy": ""}
    done = command("demo", "--protocol", protocol, cwd=tmp_path, env=unused_proxy)
    assert done.returncode == 0, done.stderr
    summary = json.loads((tmp_path / "fedloom-demo" / "summary.json").read_text())
    figures = summary["metrics"]["clinic"]
    assert figures["validation"]["auc"] > 0.98 > figures["alone"]["auc"]
    assert (
        f"{figures['validation']['auc']:.4f}" in done.stdout and "529 rows matched" in done.stdout
    )
    assert set(summary["bytes"]) == {"align", "prepare", "train", "score"}
    suggested = done.stdout.rpartition("fedloom ")[2].split()
    assert f"by the {protocol} protocol" in command(*suggested, cwd=tmp_path).stdout


def test_run_twice_then_predict(tmp_path):
    case = made_up(tmp_path, "linear", rows=100)
    job = case.job()
    for name, party in job["parties"].items():
        party["data"] = f"{name}.csv"  # from the job file, not from where we stand
    (tmp_path / "job.toml").write_text(tomli_w.dumps(job))
    for _ in range(2):
        done = command("run", tmp_path / "job.toml", "--out", case.out, "--guard", "min_rows=50")
        assert done.returncode == 0, done.stderr
    assert len(list(case.out.glob("earlier.*/telco/model.json"))) == 1
    data = ["--data", "bank=bank.csv", "--data", "telco=telco.csv"]
    assert command("predict", "out", *data, "--out", "new.csv", cwd=tmp_path).returncode == 0
    assert read(tmp_path / "new.csv")["score"].to_list() == pytest.approx(case.scores()["score"])


@pytest.mark.parametrize("ending", ["SIGINT", "SIGTERM", "SIGKILL", "a daemon dies"])
def test_nothing_is_left_running(tmp_path, ending):
    endless = made_up(tmp_path).job(protocol="coordinated", learning_rate=0.01, epochs=1000)
    (tmp_path / "job.toml").write_text(tomli_w.dumps(endless))
    (scratch := tmp_path / "tmp").mkdir()
    environment = os.environ | {"TMPDIR": str(scratch)}
    running = launch("run", "job.toml", "--out", "out", cwd=tmp_path, env=environment)
    read_until(running, "epoch 1")
    children = running.children(recursive=True)
    if ending == "a daemon dies":
        next(child for child in children if child.cmdline()[-1].endswith("telco")).kill()
    else:
        running.send_signal(getattr(signal, ending))
    errors = running.communicate(timeout=30)[1]
    assert running.returncode != 0 and "Traceback" not in errors
    assert len(children) == 6 and not still_running(children)
    assert ending != "a daemon dies" or "telco: its daemon was killed" in errors
    assert ending == "SIGKILL" or not (list(scratch.iterdir()) or (tmp_path / "out").exists())


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("run nothing.toml --out out", "cannot read nothing.toml"),
        ("run job.toml --out out", "bank: there is no file loans.csv"),
        ("predict . --data bank=a --out out", "holds no model"),
        ("init f --address nowhere --party a --party b", "not HOST:PORT"),
        ("init f --address localhost:7400 --party a", "two or more parties"),
        ("node .", "holds no usable certificate"),
        ("demo --protocol exakt", "did you mean `exact`"),
    ],
)
def test_a_mistake_gets_one_message(tmp_path, words, message):
    parties = {"bank": {"data": "loans.csv"}, "telco": {"data": "usage.csv"}}
    (tmp_path / "job.toml").write_text(tomli_w.dumps({"algorithm": "psi", "parties": parties}))
    done = command(*words.split(), cwd=tmp_path)
    assert done.returncode == 1 and done.stderr.startswith("error: ") and message in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["job.toml"]


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [
        ("fedloom.cli", {"numpy", "grpc", "pydantic", "polars"}),
        ("fedloom_algorithms.regression.guest", {"torch", "sklearn"}),
    ],
)
def test_nothing_heavy_is_imported_before_it_is_needed(module, unwanted):
    code = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert unwanted.isdisjoint(loaded)
