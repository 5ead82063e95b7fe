"""The Compose federation runs its sample job, under the eye of a real Prometheus."""

import json
import re

import pytest
import yaml

import fedloom
from support.composed import DEPLOY, Composed, eventually, fetch

PORTS = {"coordinator": 7490, "clinic": 7491, "lab": 7491, "imaging": 7491}


@pytest.fixture(scope="module")
def composed(tmp_path_factory):
    with Composed(tmp_path_factory.mktemp("compose")) as composed:
        assert composed.up().processes["sample-job"].wait() == 0, composed.printed("sample-job")
        ended = 'fedloom_jobs_ended_total{state="succeeded"} == 1'
        eventually(lambda: len(composed.query(ended)) == len(PORTS))
        # A node reports a job's end a moment before it stops counting that job as running.
        eventually(lambda: not composed.query('fedloom_jobs{state="running"} > 0'))
        yield composed


def by(label, samples):
    return {labels[label]: value for labels, value in samples}


# One test, since each process of a parallel run would start a federation of its own.
def test_the_sample_federation_works_and_is_watched(composed):
    assert "rows matched" in composed.printed("sample-job")
    check_the_figures(composed)
    check_that_rules_and_panels_find_their_metrics(composed)
    check_that_no_id_leaves(composed)
    check_that_a_second_up_keeps_the_keys(composed)


def check_the_figures(composed):
    assert [value for _, value in composed.query("fedloom_members_connected")] == [3]
    assert [value for _, value in composed.query("fedloom_connected")] == [1, 1, 1]
    jobs = by("state", composed.query("max by (state) (fedloom_jobs)"))
    assert jobs == {"waiting": 0, "running": 0, "succeeded": 1, "failed": 0, "cancelled": 0}
    for metric in ("fedloom_stage_seconds_sum", "fedloom_sent_bytes_total"):
        stages = by("stage", composed.query(f"sum by (stage) ({metric})"))
        assert stages["align"] > 0 and stages["train"] > 0
    counting = "sum by (operation) (fedloom_paillier_operations_total)"
    operations = by("operation", composed.query(counting))
    assert operations["encrypt"] > 3 * 400 and operations["decrypt"] > 0


def check_that_rules_and_panels_find_their_metrics(composed):
    dashboard = json.loads((DEPLOY / "grafana" / "dashboards" / "fedloom.json").read_text())
    for panel in dashboard["panels"]:
        for target in panel["targets"]:
            assert composed.query(target["expr"].replace("$instance", ".*")), panel["title"]
    (group,) = yaml.safe_load((DEPLOY / "prometheus" / "alerts.yml").read_text())["groups"]
    for rule in group["rules"]:
        for metric in re.findall(r"(?:fedloom_\w+|up)(?:\{.*\})?", rule["expr"]):
            assert composed.query(metric), rule["alert"]
    assert not composed.query('ALERTS{alertname=~"FedloomJobFailed|FedloomCertificateExpiring"}')


def check_that_no_id_leaves(composed):
    for name, port in PORTS.items():
        metrics = fetch(composed.address(name, port), "/metrics")
        assert not re.search(r"P0\d{3}|malignant|benign", metrics + composed.printed(name))
        labels = set(re.findall(r'(\w+)="', metrics))
        assert labels <= {"state", "stage", "operation", "le"}
    (job,) = fedloom.jobs(node=composed.folder("lab"))
    assert "succeeded" in [
        line.message for line in fedloom.logs(job.id, node=composed.folder("lab"))
    ]


def check_that_a_second_up_keeps_the_keys(composed):
    key = composed.folder("clinic") / "member.key"
    before = key.read_bytes()
    assert composed.start("init").wait() == 0
    assert key.read_bytes() == before
