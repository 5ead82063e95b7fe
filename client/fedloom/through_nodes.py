"""Running a job through nodes that are up, and bringing its files back."""

import contextlib
from collections.abc import Mapping
from pathlib import Path

from fedloom.following import Account, Update
from fedloom.node_client import NodeClient
from fedloom_core.errors import FedloomError
from fedloom_core.spec.job import Job


def execute(job: Job, nodes: Mapping[str, NodeClient], account: Account, into: Path | None) -> None:
    """An interrupt cancels the job: no one would be left to collect it."""
    own = nodes[account.submitter]
    job_id = own.submit(job).id
    try:
        account.say(Update("progress", own.name, "start", f"job {job_id}"))
        for name in sorted(nodes, key=lambda name: name != own.name):
            for event in nodes[name].watch(job_id):
                account.add(name, event)
    except KeyboardInterrupt:
        with contextlib.suppress(FedloomError):
            own.cancel(job_id)
        raise
    account.check_success()
    if into:
        for name, node in nodes.items():
            node.fetch(job_id, into / name)
