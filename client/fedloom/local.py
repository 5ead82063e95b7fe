"""A whole federation on this machine: the daemons of a deployment, on a free loopback port."""

import contextlib
import os
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

import tomli_w

from fedloom.following import Account
from fedloom.founding import init
from fedloom.node_client import NodeClient
from fedloom.through_nodes import collect
from fedloom_core.errors import FedloomError
from fedloom_core.runtime.plan import Plan
from fedloom_core.spec.names import COORDINATOR
from fedloom_core.spec.offer import NODE_FILE, Offers
from fedloom_core.store.files import write_private

_START_SECONDS, _STOP_SECONDS = 60, 5
_LOG = "daemon.log"


def found(root: Path, offers: Mapping[str, Offers]) -> dict[str, Path]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    folders = init(root, address=address, parties=list(offers))
    for name, offered in offers.items():
        text = tomli_w.dumps(offered.model_dump(mode="json", exclude_none=True))
        write_private(folders[name] / NODE_FILE, text.encode())
    return folders


def execute_locally(plan: Plan, folders: Mapping[str, Path], account: Account, into: Path) -> None:
    with contextlib.ExitStack() as stack:
        daemons = stack.enter_context(_Daemons.running(folders))
        parties = plan.job.parties
        nodes = {name: stack.enter_context(NodeClient.at(folders[name])) for name in parties}
        try:
            deadline = time.monotonic() + _START_SECONDS + len(nodes)
            for name, node in nodes.items():
                while not node.is_ready(0.2):
                    if daemons.lost or time.monotonic() > deadline:
                        raise FedloomError("its node did not start; try again", party=name)
            collect(nodes[account.submitter].submit(plan.job).id, nodes, account, into)
        except FedloomError as error:
            raise daemons.explain(error) from None


class _Daemons:
    """Each stops when its standard input closes, so none outlives us, even if we are killed."""

    def __init__(self, folders: Mapping[str, Path]) -> None:
        self._folders = folders
        self._processes: dict[str, subprocess.Popen[bytes]] = {}
        self.lost: list[str] = []  # in the order that they ended

    @classmethod
    @contextlib.contextmanager
    def running(cls, folders: Mapping[str, Path]) -> Iterator[_Daemons]:
        daemons = cls(folders)
        try:
            for name in folders:
                daemons._start(name)
            for name in folders:
                threading.Thread(target=daemons._stop_all_after, args=[name], daemon=True).start()
            yield daemons
        finally:
            daemons._stop()

    def explain(self, error: FedloomError) -> FedloomError:
        """If a daemon died, that is the cause, whatever the others made of it."""
        time.sleep(0.05)  # its socket closes a moment before its end is known
        if not self.lost:
            return error
        name = self.lost[0]
        log = (self._folders[name] / _LOG).read_text(errors="replace").strip().splitlines()
        status = self._processes[name].returncode
        cause = "was killed" if status <= 0 else f"failed: {log[-1] if log else status}"
        return FedloomError(f"its daemon {cause}; run the job again", party=name)

    def _start(self, name: str) -> None:
        module = "fedloom_coordinator" if name == COORDINATOR else "fedloom_server"
        cores_each = max((os.process_cpu_count() or 1) // (len(self._folders) - 1), 1)
        with (self._folders[name] / _LOG).open("wb") as log:
            self._processes[name] = subprocess.Popen(
                [sys.executable, "-P", "-m", module, self._folders[name]],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                env={"OMP_NUM_THREADS": str(cores_each), **os.environ},
                start_new_session=True,  # Ctrl-C is ours to handle
            )

    def _stop_all_after(self, name: str) -> None:
        self._processes[name].wait()
        self.lost.append(name)
        self._dismiss()

    def _dismiss(self) -> None:
        for process in self._processes.values():
            assert process.stdin
            process.stdin.close()

    def _stop(self) -> None:
        self._dismiss()
        for process in self._processes.values():
            try:
                process.wait(_STOP_SECONDS)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
