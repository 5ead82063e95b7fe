"""A guest's scoring service, as a program that calls it sees it."""

import http.client
import json
import shutil
import time
from dataclasses import dataclass

from fedloom_core.store.models import Manifest


def install(out, folders):
    """Put the parts of a local run where the parties' nodes keep their own."""
    for file in out.glob("*/manifest.json"):
        manifest = Manifest.load(file.parent)
        if manifest.party in folders:
            shutil.copytree(file.parent, folders[manifest.party] / "results" / manifest.job)
    return manifest.job


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    text: str

    def __getitem__(self, key):
        return json.loads(self.text)[key]

    def column(self, key="score"):
        assert self.status == 200, self.text
        return [row[key] for row in self["rows"]]


@dataclass
class Service:
    address: str
    token: str

    def request(self, method, path, body=None, token=None):
        connection = http.client.HTTPConnection(self.address, timeout=60)
        token = self.token if token is None else token
        connection.request(method, path, body, {"Authorization": f"Bearer {token}"})
        response = connection.getresponse()
        reply = Reply(response.status, response.headers, response.read().decode())
        connection.close()
        return reply

    def score(self, model, **body):
        return self.request("POST", f"/v1/models/{model}/score", json.dumps(body))

    def settled(self, model, **body):
        """As a caller should: a 503 is worth asking again."""
        deadline = time.monotonic() + 60
        while (reply := self.score(model, **body)).status == 503 and time.monotonic() < deadline:
            time.sleep(0.05)
        return reply
