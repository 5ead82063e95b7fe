"""A federation on separate networks: each member has a namespace, and a cable to the hub's.

The hub forwards no packets, so a node can reach the coordinator and nothing else.
"""

import contextlib
import os
import secrets
import shutil
import subprocess
import sys
from pathlib import Path

import psutil

from support.deployment import Deployment

HUB = "10.77.0.1"
BEHIND_PROXY = "10.77.0.2"  # the hub's too, but nodes have no route to it
FORWARDER = Path(__file__).with_name("forwarder.py")


def ip(words):
    subprocess.run(["ip", *words.split()], check=True, capture_output=True)


def can_make_namespaces():
    name = f"fedloom-{secrets.token_hex(4)}"
    try:
        ip(f"netns add {name}")
    except OSError, subprocess.CalledProcessError:
        return False
    ip(f"netns delete {name}")
    return True


class Apart(Deployment):
    """With `delay` seconds each way on every cable; through a `proxy`; or by a `mapped` port."""

    def __init__(self, root, parties, delay=0.0, proxy=False, mapped=False):
        self._parties, self._delay, self._proxy = parties, delay, proxy
        self._mapped, self._prefix = mapped or delay, f"fedloom-{secrets.token_hex(4)}"
        self._stack = contextlib.ExitStack()
        host, port = BEHIND_PROXY if proxy else HUB, 443 if self._mapped else 7400
        super().__init__(root, parties, address=f"{host}:{port}")

    def __enter__(self):
        with contextlib.ExitStack() as self._stack:
            self._lay_cables()
            if self._mapped:
                ends = [self.address, "127.0.0.1:7400", str(self._delay)]
                self._on_hub(sys.executable, "-P", FORWARDER, *ends)
            if self._proxy:
                (settings := self.root / "proxy.conf").write_text(f"Listen {HUB}\nPort 3128\n")
                self._on_hub(shutil.which("tinyproxy"), "-d", "-c", settings)
            self._stack = self._stack.pop_all()
        return self

    def __exit__(self, *_):
        super().__exit__()
        self._stack.close()

    def inside(self, name):
        return ["ip", "netns", "exec", f"{self._prefix}-{name}"]

    def address_of(self, party):
        return f"10.77.{self._parties.index(party) + 1}.2"

    @contextlib.contextmanager
    def partition(self):
        """Packets vanish: neither end is told that its connection is gone."""
        self._set_cables("down")
        yield
        self._set_cables("up")

    def launch_daemon(self, name, words, **settings):
        if name == "coordinator" and self._mapped:
            words = [*words, "--listen", "127.0.0.1:7400"]
        variables = {k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")}
        if self._proxy and name != "coordinator":
            variables["https_proxy"] = f"http://{HUB}:3128"
        return super().launch_daemon(
            name, words, under=self.inside(name), env=variables, **settings
        )

    def _lay_cables(self):
        hub = f"{self._prefix}-coordinator"
        for name in self.folders:
            ip(f"netns add {self._prefix}-{name}")
            self._stack.callback(ip, f"netns delete {self._prefix}-{name}")
            ip(f"-n {self._prefix}-{name} link set lo up")
        subprocess.run(
            [*self.inside("coordinator"), "sh", "-c", "echo 0 >/proc/sys/net/ipv4/ip_forward"],
            check=True,
        )
        for address in (HUB, BEHIND_PROXY):
            ip(f"-n {hub} address add {address}/32 dev lo")
        for number, party in enumerate(self._parties, 1):
            node = f"{self._prefix}-{party}"
            ip(f"-n {hub} link add name to{number} type veth peer name cable netns {node}")
            ip(f"-n {hub} address add 10.77.{number}.1/24 dev to{number}")
            ip(f"-n {node} address add {self.address_of(party)}/24 dev cable")
            ip(f"-n {node} link set cable up")
            ip(f"-n {node} route add {HUB}/32 via 10.77.{number}.1")
        self._set_cables("up")

    def _set_cables(self, state):
        for number in range(1, len(self._parties) + 1):
            ip(f"-n {self._prefix}-coordinator link set to{number} {state}")

    def _on_hub(self, *words):
        with (self.root / f"{Path(words[0]).name}.log").open("w") as log:
            process = psutil.Popen([*self.inside("coordinator"), *words], stdout=log, stderr=log)
        self._stack.callback(process.wait)
        self._stack.callback(process.kill)
