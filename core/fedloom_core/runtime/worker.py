"""Inside a worker process: an assignment comes on standard input, and events go back.

Each message is preceded by its length. The worker outlives its role, since peers may need bytes
sent again, and exits when its daemon does.
"""

import asyncio
import os
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path

from fedloom_core.identity.credentials import Credentials
from fedloom_core.runtime.attempt import Attempt, failed
from fedloom_core.runtime.heap import tune_heap
from fedloom_core.runtime.plan import Circumstances, Planner
from fedloom_core.runtime.supervisor import LENGTH_BYTES, framed
from fedloom_core.spec.federation import Federation
from fedloom_core.spec.job import Job
from fedloom_core.spec.offer import Offers
from fedloom_core.transport.channels import dial
from fedloom_core.transport.relayed import RelayedTransport
from fedloom_protos.v1.jobs_pb2 import Heartbeat
from fedloom_protos.v1.node_pb2 import Assignment, Event


def work(planner: Planner) -> None:
    tune_heap()
    emit = _take_standard_output()
    length = int.from_bytes(sys.stdin.buffer.read(LENGTH_BYTES))
    assignment = Assignment.FromString(sys.stdin.buffer.read(length))
    threading.Thread(target=_exit_with_daemon, daemon=True).start()
    threading.Thread(target=_beat, args=[emit], daemon=True).start()
    try:
        asyncio.run(_serve(assignment, planner, emit))
    except Exception as error:
        emit(Event(finished=failed(assignment.job, "", error)))
        threading.Event().wait()


async def _serve(assignment: Assignment, planner: Planner, emit: Callable[[Event], None]) -> None:
    folder, job = Path(assignment.folder), assignment.job
    credentials, federation = Credentials.load(folder), Federation.load(folder)
    independent = federation.coordinator_run_by is None
    plan = planner(Job.from_json(job.spec), Circumstances(job.submitter, independent))
    offers = Offers.model_validate_json(assignment.offers) if assignment.offers else None
    channel = dial(assignment.relay_address, credentials)
    attempt = Attempt(job, plan, credentials, folder, offers, emit, federation.silence_seconds)
    transport = RelayedTransport(channel, job, credentials.name, attempt.patience, attempt.life)
    emit(Event(finished=(finished := await attempt.run(transport))))
    if finished.outcome.HasField("failure"):
        transport.close()  # if the job goes on without this party, no one must wait for it
        await asyncio.Future()
    await transport.keep_delivering()


def _take_standard_output() -> Callable[[Event], None]:
    """From here on, whatever a library prints goes to standard error."""
    pipe, lock = os.fdopen(os.dup(1), "wb"), threading.Lock()
    os.dup2(2, 1)

    def emit(event: Event) -> None:
        with lock:
            try:
                pipe.write(framed(event))
                pipe.flush()
            except BrokenPipeError:
                os._exit(1)

    return emit


def _exit_with_daemon() -> None:
    os.read(0, 1)
    os._exit(1)


def _beat(emit: Callable[[Event], None]) -> None:
    while True:
        emit(Event(heartbeat=Heartbeat()))
        time.sleep(1)
