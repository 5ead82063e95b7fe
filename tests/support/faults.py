"""Jobs in which a random member is killed at a random moment, and started again."""

import contextlib
import random
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil

import fedloom
from fedloom.node_client import NodeClient
from fedloom_core.spec.job import Job
from fedloom_core.store.models import Manifest, models_in


class Trials:
    """`figures` takes from a result what must not depend on the fault."""

    def __init__(
        self, federation, job, folder, figures=lambda done: done.scores().sort("id")["score"]
    ):
        self._federation, self._job, self._figures = federation, federation.job_for(job), figures
        self._own, self._out = federation.folders[next(iter(job["parties"]))], folder / "trial"
        self._collect(self._submit())  # caches warm up
        started = time.monotonic()
        self.expected = self._collect(self._submit())
        self._seconds = time.monotonic() - started

    def disturbed(self, seed):
        """The figures, and what was done."""
        rng, federation = random.Random(seed), self._federation
        victim, moment = rng.choice(sorted(federation.daemons)), rng.uniform(0, self._seconds)
        job_id, daemon = self._submit(), federation.daemons[victim]
        with ThreadPoolExecutor(1) as thread:
            following = threading.Event()
            collecting = thread.submit(self._collect, job_id, lambda _: following.set())
            assert following.wait(60)
            time.sleep(moment)
            if (workers := daemon.children()) and rng.random() < 0.3:
                with contextlib.suppress(psutil.NoSuchProcess):
                    workers[0].kill()
                victim += "'s worker"
            else:
                daemon.kill()
                daemon.wait()
                federation.start(victim)
            figures = collecting.result(timeout=120)
        for name in self._job["parties"]:
            for part in models_in(federation.folders[name]):
                Manifest.of_usable(part)
        return figures, f"{victim} at {moment:.1f} s"

    def _submit(self):
        with NodeClient.at(self._own) as node:
            return node.submit(Job.parse(self._job, "")).id

    def _collect(self, job_id, listener=None):
        shutil.rmtree(self._out, ignore_errors=True)
        return self._figures(
            fedloom.resume(job_id, node=self._own, out=self._out, listener=listener)
        )
