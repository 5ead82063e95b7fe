"""Jobs whose ciphertexts take several runs and wait on disk, made so by tiny sizes."""

import asyncio
from types import SimpleNamespace

import numpy as np
import pytest

from fedloom_algorithms.blocks import encrypted_rows
from fedloom_algorithms.blocks.encrypted_rows import EncryptedRows, encrypted
from fedloom_algorithms.blocks.histograms import Binned, encrypted_sums
from fedloom_core.compute.executor import Executor
from fedloom_core.compute.threads import Threads
from fedloom_core.crypto.encryptor import Encryptor
from fedloom_core.crypto.packing import Packing
from fedloom_core.crypto.randomness import Stream
from fedloom_core.crypto.shares import Share
from fedloom_core.errors import FedloomError
from fedloom_core.runtime.checkpoints import Checkpoints
from support.ciphertexts import as_integers
from support.pooled import distance_from_pooled
from support.tables import made_up

X = np.random.default_rng(0).integers(0, 1000, (330, 2))


@pytest.fixture(autouse=True)
def tiny(monkeypatch):
    monkeypatch.setattr(encrypted_rows, "RUN_ROWS", 128)
    monkeypatch.setattr(encrypted_rows, "MESSAGE_ROWS", 50)
    monkeypatch.setattr("fedloom_core.compute.threads.MEMORY_BUDGET", 100_000)


def held(key, folder, claimed=None):
    """X, in two parts."""
    executor = Executor(Threads(folder))
    messages = encrypted(executor, Encryptor(key, len(X)), Packing(8, 1), X)
    return asyncio.run(
        EncryptedRows.collect(executor, key.public_key, messages, claimed or len(X), parts=2)
    )


def by_phe(key, ciphertexts):
    return [key.raw_decrypt(c) for c in as_integers(ciphertexts.rerandomised(), key.public_key.n)]


@pytest.mark.parametrize("count", [128, 200, 330])
def test_a_short_share_reads_only_its_own_runs(private_key, tmp_path, count):
    rows, share = held(private_key, tmp_path), Share.random(Stream(b"", ""), (count, 2), 5)
    assert list(tmp_path.iterdir())
    for run in rows.runs[-(-count // 128) :]:
        run[:] = [None, None]
    expected = (X[:count].T.astype(object) @ share.integers()).ravel().tolist()
    assert by_phe(private_key, asyncio.run(rows.dot(share))) == expected


def test_histograms_add_up_over_runs(private_key, tmp_path):
    rng = np.random.default_rng(1)
    codes, slots = rng.integers(0, 3, (len(X), 1), np.uint16), rng.integers(-1, 2, len(X))
    slots[128:256] = -1
    binned, rows = Binned([SimpleNamespace(size=2)], codes), held(private_key, tmp_path)
    parts = asyncio.run(encrypted_sums(rows, binned, slots, 2, np.arange(1)))
    expected = [X[(slots == s) & (codes[:, 0] == b)].sum(axis=0) for s, b in np.ndindex(2, 3)]
    assert [by_phe(private_key, part) for part in parts] == np.transpose(expected).tolist()


def test_a_message_of_the_wrong_length_is_refused(private_key, tmp_path):
    with pytest.raises(FedloomError, match="run of ciphertexts that is malformed"):
        held(private_key, tmp_path, claimed=len(X) - 1)


def test_regression_reaches_the_pooled_model(tmp_path):
    (case := made_up(tmp_path, widths=(3, 2, 2))).run()
    assert distance_from_pooled(case) < 1e-3


def test_the_classic_protocols_agree(tmp_path):
    scores = []
    for protocol in ("coordinated", "two-party"):
        (folder := tmp_path / protocol).mkdir()
        (case := made_up(folder, widths=(2, 2))).run(protocol=protocol)
        scores.append(case.scores()["score"])
    np.testing.assert_allclose(*scores, atol=1e-4)


@pytest.mark.parametrize("harm", [None, "lost", "cut short", "written again"])
def test_a_checkpoint_counts_only_with_its_own_annexes(tmp_path, harm):
    async def nothing(*_):
        return {}

    async def scenario():
        link, first = (
            SimpleNamespace(path="train", send=nothing, gather=nothing),
            Checkpoints(tmp_path, 1),
        )
        file = await first.keep_annex(link, "rows", np.ones(9, np.uint8))
        await first.keep(link, "data", key="key")
        if harm == "lost":
            file.unlink()
        elif harm == "cut short":
            file.write_bytes(bytes(8))
        elif harm == "written again":
            await Checkpoints(tmp_path, 2).keep_annex(link, "rows", np.zeros(9, np.uint8))
        return await Checkpoints(tmp_path, 3).recall(link, "data")

    assert (asyncio.run(scenario()) is None) == bool(harm)
