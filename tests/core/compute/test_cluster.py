"""A real Ray cluster of two nodes, which loses first a worker, then a node, and then its head."""

import asyncio
import importlib.util
import subprocess
import sys
from dataclasses import replace
from functools import partial
from unittest import mock

import numpy as np
import pytest

from fedloom_algorithms.blocks.encrypted_rows import EncryptedRows, encrypted
from fedloom_core.compute.cluster import Cluster
from fedloom_core.compute.executor import Executor
from fedloom_core.crypto.encryptor import Encryptor
from fedloom_core.crypto.packing import Packing
from fedloom_core.crypto.tally import OPERATIONS
from fedloom_core.errors import FedloomError, Setback
from fedloom_core.spec.offer import Offers
from support import errands
from support.ciphertexts import as_integers
from support.cluster import LocalCluster, free_port
from support.errands import results
from support.tables import made_up

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("ray"), reason="needs fedloom[ray]")


async def held_rows(executor, key, x):
    messages = encrypted(executor, Encryptor(key, len(x)), Packing(8, 1), x)
    return await EncryptedRows.collect(executor, key.public_key, messages, len(x))


async def dot_by_phe(key, rows, factors):
    message = (await rows.dot(factors)).rerandomised()
    return [key.raw_decrypt(c) for c in as_integers(message, key.public_key.n)]


async def works_as_threads_do(executor, key, x):
    before = OPERATIONS["encrypt"]
    rows = await held_rows(executor, key, x)
    assert OPERATIONS["encrypt"] == before + len(x)
    assert await dot_by_phe(key, rows, x) == [int((x * x).sum())]
    with pytest.raises(FedloomError, match=r"^telco sent a list that is malformed"):
        await results(executor, errands.refuse, ())
    return rows


def scores_of_trees(folder, executor):
    """The setting goes through each party's node.toml."""
    folder.mkdir()
    with mock.patch("fedloom.ownership.Offers", partial(Offers, executor=executor)):
        (case := replace(made_up(folder), algorithm="trees")).run(trees=4, depth=2)
    return case.scores()["score"].to_list()


@pytest.mark.timeout(400)
def test_a_cluster_gives_the_same_until_it_is_gone(private_key, monkeypatch, tmp_path):
    monkeypatch.setattr("fedloom_algorithms.blocks.encrypted_rows.RUN_ROWS", 256)
    x = np.arange(1500)[:, None]

    async def scenario(cluster):
        executor = Executor(Cluster(cluster.address, patience=120))
        rows = await works_as_threads_do(executor, private_key, x)
        assert await results(executor, errands.die_once, (tmp_path / "died",)) == ["again"]
        places = [held.place for (held,) in rows.runs]
        assert len(ray.get(ray.remote(errands.machines_of).remote(places))) == 2
        cluster.kill(cluster.nodes[1])
        assert await dot_by_phe(private_key, rows, x + 1) == [int((x * (x + 1)).sum())]

        hasty = Executor(Cluster(cluster.address, patience=1))
        for process in cluster.processes():
            process.suspend()
        with pytest.raises(Setback, match="its Ray cluster gave no answer") as failure:
            await hasty.hold(np.zeros(1, np.uint8))
        assert cluster.address in failure.value.detail and "127." not in failure.value.message
        cluster.kill(cluster.nodes[0])
        with pytest.raises(Setback, match="its Ray cluster"):
            await results(hasty, abs, (1,))

    monkeypatch.setenv("RAY_CLIENT_RECONNECT_GRACE_PERIOD", "0")
    with LocalCluster() as cluster:
        import ray  # only now: it reads its token once

        try:
            on_ray = scores_of_trees(tmp_path / "ray", cluster.start().address)
            assert ray.is_initialized() and on_ray == scores_of_trees(tmp_path / "own", "threads")
            asyncio.run(scenario(cluster))
        finally:
            ray.shutdown()


def test_a_cluster_that_is_not_there_holds_up_neither_the_job_nor_the_exit(monkeypatch):
    monkeypatch.setenv("RAY_AUTH_TOKEN", "made-up")
    script = (
        "import asyncio; from fedloom_core.compute.cluster import Cluster; "
        f"asyncio.run(Cluster('ray://127.0.0.1:{free_port()}', patience=2).appetite())"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "Setback: its Ray cluster gave no answer" in done.stderr
