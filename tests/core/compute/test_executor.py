"""The default executor, and what may be copied to another."""

import asyncio
import pickle
import sys

import numpy as np
import pytest

from fedloom_core.compute.executor import Executor
from fedloom_core.compute.threads import Threads
from fedloom_core.crypto.encryptor import Encryptor
from fedloom_core.crypto.randomness import Stream
from fedloom_core.errors import FedloomError
from fedloom_core.spec.job import Job
from fedloom_core.spec.offer import Offers
from support.ciphertexts import as_integers
from support.errands import results, total


def test_past_the_budget_data_waits_on_disk_until_it_is_dropped(tmp_path):
    async def scenario():
        executor = Executor(Threads(tmp_path, budget=250))
        held = [await executor.hold(np.full(100, k, np.uint8)) for k in range(5)]
        assert len(list(tmp_path.iterdir())) == 3
        calls = zip(held, range(5), strict=True)
        assert await results(executor, total, *calls) == [101 * k for k in range(5)]
        del held, calls
        again = [await executor.hold(np.zeros(100, np.uint8)) for _ in range(2)]
        return len(again)

    assert asyncio.run(scenario()) == 2 and not list(tmp_path.iterdir())


def test_only_a_few_calls_run_ahead_of_the_reader():
    async def scenario():
        calls = ((k,) for k in range(10_000))
        assert await anext(Executor().map(abs, calls)) == 0
        return next(calls)[0]

    assert asyncio.run(scenario()) < 1000


def test_a_stream_cannot_be_copied():
    with pytest.raises(TypeError, match="never copied"):
        pickle.dumps(Stream.private())


def test_copies_share_no_randomiser(private_key):
    public, encryptor = private_key.public_key, Encryptor(private_key, 1)
    zero = public.read(encryptor.encrypt([0]))
    zero.rerandomised()  # which draws some ahead
    copies = [pickle.loads(pickle.dumps((encryptor, zero))) for _ in range(2)]
    messages = [
        message
        for its_encryptor, its_zero in [(encryptor, zero), *copies]
        for message in (its_encryptor.encrypt([0]), its_zero.rerandomised())
    ]
    numbers = {number for message in messages for number in as_integers(message, public.n)}
    assert len(numbers) == 6 and {private_key.raw_decrypt(c) for c in numbers} == {0}


@pytest.mark.parametrize("given", ["ray", "auto", "head:6379", "ray://head", "http://head:1", 4])
def test_an_executor_is_threads_or_an_address(given):
    with pytest.raises(FedloomError, match=r"node\.toml: executor: should be"):
        Offers.parse({"executor": given}, "node.toml")


def test_a_job_cannot_choose_the_executor():
    parties = {"bank": {"data": "a", "executor": "ray://head:1"}, "telco": {"data": "b"}}
    with pytest.raises(FedloomError, match="no setting `executor`"):
        Job.parse({"algorithm": "psi", "parties": parties}, "job.toml")


def test_a_node_without_ray_says_so(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(FedloomError, match=r"install fedloom\[ray\]"):
        Executor.named("ray://127.0.0.1:1", tmp_path)
