"""deploy/compose.yaml without an engine: its own commands, as plain processes.

Each volume becomes a folder, and each service's port a free one on loopback.
"""

import contextlib
import json
import re
import shutil
import subprocess
import sys
import time
import urllib.parse
import urllib.request
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

from support.network import free_address

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
_OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def installed(program):
    return shutil.which(program) or pytest.skip(f"needs {program}; run .ci/install-operations")


def services():
    """As the real Compose reads them."""
    own = ROOT / ".venv-compose" / "bin" / "docker-compose"
    compose = [own] if own.exists() else [installed("docker"), "compose"]
    if subprocess.run([*compose, "version"], capture_output=True).returncode:
        pytest.skip("needs Docker Compose; run .ci/install-operations")
    asking = [*compose, "-f", DEPLOY / "compose.yaml", "config", "--format", "json"]
    return json.loads(subprocess.check_output(asking))["services"]


def fetch(address, path):
    with _OPENER.open(f"http://{address}{path}", timeout=30) as answer:
        return answer.read().decode()


def eventually(ask, seconds=90):
    deadline = time.monotonic() + seconds
    while True:
        with contextlib.suppress(OSError):
            if answer := ask():
                return answer
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.2)


class Composed(contextlib.AbstractContextManager):
    def __init__(self, root):
        self.root, self.services, self.processes, self._ports = root, services(), {}, {}
        self._prometheus = installed("prometheus")

    def __exit__(self, *_):
        for process in self.processes.values():
            process.kill()
            process.wait()

    def up(self):
        needs = {name: service.get("depends_on", {}) for name, service in self.services.items()}
        order, met = TopologicalSorter(needs), set()
        order.prepare()
        while names := order.get_ready():
            for name in set(names) - {"grafana"}:
                for other, need in needs[name].items():
                    if other not in met:
                        self._wait_for(other, need["condition"])
                        met.add(other)
                self.start(name)
            order.done(*names)
        return self

    def start(self, name):
        service = self.services[name]
        if name == "prometheus":
            words = self._prometheus_command()
        else:
            program = service["entrypoint"] or ["fedloom"]  # the image's
            words = self._here(name, [*program, *service["command"]])
        with (self.root / f"{name}.log").open("a") as log:
            self.processes[name] = subprocess.Popen(words, stdout=log, stderr=log)
        return self.processes[name]

    def printed(self, name):
        return (self.root / f"{name}.log").read_text()

    def address(self, name, port):
        return self._ports.setdefault(f"{name}:{port}", free_address())

    def folder(self, volume):
        (folder := self.root / "federation" / volume).mkdir(parents=True, exist_ok=True)
        return folder

    def is_healthy(self, name):
        assert self.processes[name].poll() is None, self.printed(name)
        _, *words = self.services[name]["healthcheck"]["test"]
        return subprocess.run(self._here(name, words), capture_output=True).returncode == 0

    def query(self, expression):
        """Prometheus's answer, as pairs of labels and value."""
        path = f"/api/v1/query?{urllib.parse.urlencode({'query': expression})}"
        answer = json.loads(fetch(self.address("prometheus", 9090), path))
        return [(each["metric"], float(each["value"][1])) for each in answer["data"]["result"]]

    def _wait_for(self, name, condition):
        if condition == "service_healthy":
            eventually(lambda: self.is_healthy(name))
        elif condition == "service_completed_successfully":
            assert self.processes[name].wait(120) == 0, self.printed(name)

    def _here(self, name, words):
        mounts = {v["target"]: self.folder(v["source"]) for v in self.services[name]["volumes"]}

        def moved(word):
            if word.startswith("/sample/"):
                return DEPLOY / word[1:]
            if word == "/federation":
                assert all(f"{word}/{folder.name}" == at for at, folder in mounts.items())
                return self.root / "federation"
            if word.startswith("/"):
                return mounts[word]  # a service has only what it mounts
            if address := re.fullmatch(r"([\w.]+):(\d+)", word):
                return self.address(name if address[1] == "0.0.0.0" else address[1], address[2])
            return word

        return [Path(sys.executable).with_name(words[0]), *map(moved, words[1:])]

    def _prometheus_command(self):
        settings = shutil.copytree(DEPLOY / "prometheus", self.root / "settings") / "prometheus.yml"
        text = settings.read_text().replace("10s", "500ms")
        settings.write_text(re.sub(r"(\w+):(\d{4})", lambda m: self.address(*m.groups()), text))
        return [
            self._prometheus,
            f"--config.file={settings}",
            f"--storage.tsdb.path={self.folder('prometheus')}",
            f"--web.listen-address={self.address('prometheus', 9090)}",
        ]
