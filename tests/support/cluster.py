"""A real Ray cluster of one-core nodes, from `ray start`, that speaks only on loopback."""

import contextlib
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import psutil

# Ray's command swaps a loopback address for the machine's own, unless it runs a single node.
RAY_START = """
import os
from ray._private import services
from ray.scripts.scripts import main
services.get_node_ip_address = lambda *_: "127.0.0.1"
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # for its children, that means loopback
main()
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class LocalCluster(contextlib.AbstractContextManager):
    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="ray"))  # short: it will hold sockets
        # Without this file, Ray asks cloud metadata services where it is, even with reporting off.
        (self.folder / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        self.port, self.client_port, self.nodes, self._ours = free_port(), free_port(), [], set()
        self.address = f"ray://127.0.0.1:{self.client_port}"
        token = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
        self._token = mock.patch.dict(os.environ, token)  # for its nodes and its clients alike
        self._token.start()

    def __exit__(self, *_):
        self._token.stop()
        for node in self.nodes:
            self.kill(node)
        for process in self._ours:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        shutil.rmtree(self.folder, ignore_errors=True)

    def start(self):
        head = ["--head", f"--port={self.port}", f"--ray-client-server-port={self.client_port}"]
        own = ["--include-dashboard=false", "--no-monitor", f"--temp-dir={self.folder}"]
        self._start_node(*head, *own)
        self._start_node(f"--address=127.0.0.1:{self.port}")
        return self

    def processes(self, *nodes):
        found = []
        for node in nodes or self.nodes:
            with contextlib.suppress(psutil.NoSuchProcess):
                found += [node, *node.children(recursive=True)]
        self._ours.update(found)
        return found

    def kill(self, node):
        """As a power cut would."""
        for process in self.processes(node):
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        node.wait()

    def _start_node(self, *options):
        settings = {
            "HOME": str(self.folder),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_health_check_initial_delay_ms": "0",
            "RAY_health_check_period_ms": "300",  # so that a loss is noticed soon
            "RAY_agent_register_timeout_ms": "120000",  # the machine may be busy
            "RAY_CLIENT_SERVER_CHECK_CHANNEL_TIMEOUT_S": "120",
            "GRPC_ENABLE_FORK_SUPPORT": "0",  # the head forks a server for each client
            "PYTHONPATH": str(Path(__file__).parents[1]),
            "PYTHONUNBUFFERED": "1",
        }
        common = [
            "--block",
            "--include-log-monitor=false",
            "--disable-usage-stats",
            "--node-ip-address=127.0.0.1",
        ]
        common += ["--min-worker-port=0", "--max-worker-port=0", "--dashboard-agent-listen-port=0"]
        sizes = ["--num-cpus=1", f"--object-store-memory={512 << 20}"]
        with (log := self.folder / f"{len(self.nodes)}.log").open("w") as file:
            node = psutil.Popen(
                [sys.executable, "-c", RAY_START, "start", *common, *sizes, *options],
                env=os.environ | settings,
                stdout=file,
                stderr=subprocess.STDOUT,
            )
        self.nodes.append(node)
        deadline = time.monotonic() + 120
        while "Ray runtime started" not in log.read_text():
            assert node.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        self.processes(node)
