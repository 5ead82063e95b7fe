"""benchmarks/network.py has each kind of network alone, a long partition and horizontal jobs."""

import shutil
import subprocess
import sys
import time

import pytest

import fedloom
from support.namespaces import BEHIND_PROXY, HUB, Apart, can_make_namespaces
from support.tables import made_up


def has_route(federation, party, host):
    asking = [*federation.inside(party), "ip", "route", "get", host]
    return subprocess.run(asking, capture_output=True).returncode == 0


@pytest.mark.skipif(sys.platform != "linux", reason="needs network namespaces")
def test_a_job_crosses_a_proxy_a_mapped_port_and_a_partition(tmp_path):
    if not (shutil.which("tinyproxy") and can_make_namespaces()):
        pytest.skip("needs root, and the programs from .ci/install-operations")
    partitions = []

    def cut_once(update):
        if update.stage == "align" and not partitions:
            with federation.partition():
                partitions.append(time.sleep(1))

    with Apart(tmp_path, ["bank", "telco"], delay=0.01, proxy=True) as federation:
        assert has_route(federation, "bank", HUB)
        assert not has_route(federation, "bank", BEHIND_PROXY)
        assert not has_route(federation, "bank", federation.address_of("telco"))
        job = federation.start().job_for(made_up(tmp_path).job())
        result = fedloom.submit(job, node=federation.folders["bank"], listener=cut_once)
    assert partitions and result.rows == 400
    assert result.metrics["bank"]["train"]["auc"] > 0.7
