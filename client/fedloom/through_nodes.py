"""Following a job through nodes that are up, and bringing its files back."""

import contextlib
import time
from collections.abc import Mapping
from pathlib import Path

from fedloom.following import Account, Update
from fedloom.node_client import NodeClient, NodeDown
from fedloom_core.errors import FedloomError
from fedloom_core.spec.federation import Federation


def collect(
    job_id: str, nodes: Mapping[str, NodeClient], account: Account, into: Path | None
) -> None:
    """An interrupt cancels the job: no one would be left to collect it."""
    own = nodes[account.submitter]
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


def collect_patiently(job_id: str, node: NodeClient, account: Account, into: Path | None) -> None:
    """For a deployment, whose node may be restarted meanwhile."""
    patience = Federation.load(node.folder).silence_seconds
    resuming = f"`fedloom resume {job_id} --as {node.folder}` goes on from the last checkpoint."
    while True:
        try:
            return collect(job_id, {node.name: node}, account, into)
        except FedloomError as error:
            if is_down := isinstance(error, NodeDown):
                account.say(Update("progress", node.name, "wait", "for your node to come back"))
                if _comes_back(node, patience):
                    continue
            if is_down or account.status.failure.resumable:
                error.detail = f"{error.detail}\nThen {resuming}".strip()
            raise


def _comes_back(node: NodeClient, seconds: float) -> bool:
    """A call can still go out on the dead connection, and fail at once."""
    deadline = time.monotonic() + seconds
    while not node.is_ready(1):
        if time.monotonic() > deadline:
            return False
    return True
