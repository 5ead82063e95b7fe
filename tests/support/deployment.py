"""A federation of real daemons, started with the commands that users type."""

import contextlib
import subprocess
import sys
import time

import psutil
import tomli_w

import fedloom
from fedloom.node_client import NodeClient
from fedloom_core.store.files import write_private
from support.network import free_address

FEDLOOM = [sys.executable, "-m", "fedloom"]


def command(*words, **settings):
    return subprocess.run(
        [*FEDLOOM, *map(str, words)], capture_output=True, text=True, timeout=150, **settings
    )


def launch(*words, under=(), **settings):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return psutil.Popen([*under, *FEDLOOM, *map(str, words)], **pipes | settings)


def read_until(process, words):
    seen = []
    for line in process.stderr:
        if words in line:
            return line
        seen.append(line)
    raise AssertionError(f"never said {words!r}: {''.join(seen)}")


def still_running(processes, seconds=15):
    def alive(process):
        with contextlib.suppress(psutil.NoSuchProcess):
            return process.status() != psutil.STATUS_ZOMBIE

    deadline = time.monotonic() + seconds
    while (left := list(filter(alive, processes))) and time.monotonic() < deadline:
        time.sleep(0.05)
    return left


class Deployment(contextlib.AbstractContextManager):
    def __init__(self, root, parties, silence_seconds=None, address=None, **settings):
        self.root, self.address, self.daemons = root, address or free_address(), {}
        self.folders = fedloom.init(root, address=self.address, parties=parties, **settings)
        for folder in self.folders.values() if silence_seconds else ():
            file = folder / "federation.toml"
            file.write_text(file.read_text().replace("= 45.0", f"= {silence_seconds}"))

    def __exit__(self, *_):
        for daemon in self.daemons.values():
            with contextlib.suppress(psutil.NoSuchProcess):
                daemon.kill()
            daemon.wait()

    def start(self, *names):
        for name in names or self.folders:
            kind = "coordinator" if name == "coordinator" else "node"
            with (self.root / f"{name}.log").open("a") as log:
                words = [kind, self.folders[name]]
                self.daemons[name] = self.launch_daemon(name, words, stdout=log, stderr=log)
        for name in set(names or self.folders) - {"coordinator"}:
            with NodeClient.at(self.folders[name]) as node:
                assert node.is_ready(60), self.log(name)
        return self

    def launch_daemon(self, name, words, **settings):
        return launch(*words, **settings)

    def printed(self, name):
        """What a collector of standard error would get."""
        return (self.root / f"{name}.log").read_text()

    def log(self, name):
        """All that the owner can read, with each line once."""
        lines = []
        with contextlib.suppress(fedloom.FedloomError):
            lines = [line for line in fedloom.logs(node=self.folders[name]) if line.private]
        return self.printed(name) + "".join(f"{line.to_text()}\n" for line in lines)

    def offer(self, name, online=None, **datasets):
        """Each dataset's settings, by its name."""
        listed = {key: offer | {"path": str(offer["path"])} for key, offer in datasets.items()}
        settings = {"data": listed} | ({} if online is None else {"online": online})
        write_private(self.folders[name] / "node.toml", tomli_w.dumps(settings).encode())

    def job_for(self, job, **conditions):
        """A `run` job as it is submitted, with each party's file offered as `own`."""
        for name, party in job["parties"].items():
            self.offer(name, own={"path": party["data"], **conditions.get(name, {})})
        return job | {"parties": {n: p | {"data": "own"} for n, p in job["parties"].items()}}

    def file_for(self, job, **conditions):
        (file := self.root / "job.toml").write_text(tomli_w.dumps(self.job_for(job, **conditions)))
        return file
