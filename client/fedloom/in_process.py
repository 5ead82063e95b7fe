"""All roles in this process, on the in-memory transport: for experiments."""

import asyncio
import shutil
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from fedloom.following import Account
from fedloom_core.identity.credentials import Credentials
from fedloom_core.runtime.attempt import Attempt
from fedloom_core.runtime.plan import Plan
from fedloom_core.runtime.seat import results_folder
from fedloom_core.spec.names import new_job_id
from fedloom_core.spec.offer import Offers
from fedloom_core.transport.memory import MemoryNetwork, MemoryTransport
from fedloom_protos.v1.jobs_pb2 import FAILED, SUCCEEDED, JobStatus
from fedloom_protos.v1.node_pb2 import Event


def execute_in_process(
    plan: Plan, folders: Mapping[str, Path], account: Account, into: Path
) -> None:
    job = account.status
    job.id, job.attempt, job.submitter = new_job_id(), 1, account.submitter
    job.spec = plan.job.to_json()
    attempts = {}
    for name in plan.roles:
        folder, party = folders[name], plan.job.parties.get(name)
        offers = Offers.load(folder, {}) if party else None
        emit: Callable[[Event], None] = partial(account.add, name) if party else lambda _: None
        attempts[name] = Attempt(
            job, plan, Credentials.load(folder), folder, offers, emit, patience=0
        )
    _run_in_own_loop(attempts, job)
    account.check_success()
    for name in plan.job.parties:
        if (results := results_folder(folders[name], job.id)).exists():
            shutil.move(results, into / name)


def _run_in_own_loop(attempts: Mapping[str, Attempt], job: JobStatus) -> None:
    """In a thread, since a notebook's own thread already runs a loop."""
    loop = asyncio.new_event_loop()
    playing = loop.create_task(_play(attempts, job))
    with ThreadPoolExecutor(1) as thread:
        try:
            thread.submit(loop.run_until_complete, playing).result()
        finally:
            loop.call_soon_threadsafe(playing.cancel)
    loop.close()


async def _play(attempts: Mapping[str, Attempt], job: JobStatus) -> None:
    network = MemoryNetwork()

    async def play(name: str) -> None:
        finished = await attempts[name].run(MemoryTransport(network, name))
        attempts[name].emit(Event(finished=finished))
        for stage, sent in finished.outcome.bytes_by_stage.items():
            job.bytes_by_stage[stage] += sent
        if finished.outcome.HasField("failure") and job.state != FAILED:
            job.state = FAILED
            job.failure.CopyFrom(finished.outcome.failure)
            for task in tasks:
                task.cancel()

    job.state = SUCCEEDED
    tasks = [asyncio.create_task(play(name)) for name in attempts]
    try:
        for outcome in await asyncio.gather(*tasks, return_exceptions=True):
            if isinstance(outcome, Exception):
                raise outcome
    finally:
        for attempt in attempts.values():
            attempt.close()
        await asyncio.sleep(0)  # lets the sessions' pumps end
