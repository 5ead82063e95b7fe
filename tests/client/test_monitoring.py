"""Metrics, health and logs of running daemons."""

import json
import re
import socket

import psutil
import pytest

import fedloom
from fedloom.probing import health
from support.composed import eventually, fetch
from support.deployment import Deployment, command
from support.tables import made_up


def metrics_of(federation, name):
    address = re.search(r"metrics at http://(\S+)/metrics", federation.printed(name))[1]
    return fetch(address, "/metrics")


def is_ready(folder):
    try:
        health(node=folder)
    except fedloom.FedloomError:
        return False
    return True


def test_daemons_on_one_machine_show_their_state_and_keep_ids_to_their_owner(tmp_path):
    with Deployment(tmp_path, ["bank", "telco"]) as federation:
        folders, case = federation.start().folders, made_up(tmp_path)
        for daemon in federation.daemons.values():
            sockets = daemon.net_connections()
            hosts = {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN}
            assert hosts <= {"127.0.0.1", "::ffff:127.0.0.1"}

        case.tables["telco"] = case.tables["telco"][[*range(400), 3]]
        with pytest.raises(fedloom.FedloomError):
            fedloom.submit(federation.job_for(case.job()), node=folders["bank"])
        failed = 'fedloom_jobs_ended_total{state="failed"} 1.0'
        for name in folders:
            eventually(lambda name=name: failed in metrics_of(federation, name))
            assert "person" not in metrics_of(federation, name) + federation.printed(name)
            assert is_ready(folders[name])

        (job,) = fedloom.jobs(node=folders["telco"])
        shown = command("logs", job.id, "--as", folders["telco"], "--json").stdout
        lines = [json.loads(line) for line in shown.splitlines()]
        assert {line["job"] for line in lines} == {job.id}
        assert {line["private"] for line in lines if "person-00003" in line["message"]} == {True}
        assert f"job {job.id}: failed" in federation.printed("telco")

        federation.daemons["coordinator"].terminate()
        assert federation.daemons["coordinator"].wait() == 0
        eventually(lambda: not is_ready(folders["bank"]))
        assert "fedloom_connected 0.0" in metrics_of(federation, "bank")
        health(node=folders["bank"], alive=True)
        down = command("health", "--as", folders["coordinator"])
        assert down.returncode == 1 and "no daemon runs in" in down.stderr


def test_a_metrics_port_that_is_taken_stops_the_daemon_with_the_cure(tmp_path):
    folders = Deployment(tmp_path, ["bank", "telco"]).folders
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        done = command("node", folders["bank"], "--metrics-address", address)
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert f"bank: cannot serve metrics on {address}: Address already in use; give" in done.stderr
