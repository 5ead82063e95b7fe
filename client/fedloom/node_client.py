"""Talking to one's own node, through the socket in its folder."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import grpc

from fedloom_core.errors import FedloomError
from fedloom_core.identity.credentials import Credentials
from fedloom_core.spec.job import Job
from fedloom_core.transport.channels import is_refusal
from fedloom_core.transport.local_socket import socket_address
from fedloom_protos.v1 import jobs_pb2 as wire
from fedloom_protos.v1.letters_pb2 import OfferedDataset
from fedloom_protos.v1.node_pb2 import Decision, Event, Request
from fedloom_protos.v1.node_pb2_grpc import NodeStub

_ANSWER_SECONDS = 30
_OPTIONS = [
    ("grpc.enable_http_proxy", 0),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 100),
    # Pings end the wait on a node that is frozen.
    ("grpc.keepalive_time_ms", 20_000),
    ("grpc.http2.ping_timeout_ms", 30_000),
    ("grpc.http2.max_pings_without_data", 0),
]


class NodeDown(FedloomError):
    pass


class NodeClient:
    def __init__(self, folder: Path, channel: grpc.Channel) -> None:
        self.name, self.folder = Credentials.load(folder).name, folder
        self._node = NodeStub(channel)

    @classmethod
    @contextmanager
    def at(cls, folder: Path) -> Iterator[NodeClient]:
        with socket_address(folder) as address, grpc.insecure_channel(address, _OPTIONS) as channel:
            yield cls(folder, channel)

    def is_ready(self, wait_seconds: float) -> bool:
        try:
            self._node.Ready(wire.Heartbeat(), timeout=wait_seconds, wait_for_ready=True)
        except grpc.RpcError:
            return False
        return True

    def submit(self, job: Job) -> wire.JobStatus:
        with self._errors():
            return self._node.Submit(wire.JobSpec(json=job.to_json()), timeout=_ANSWER_SECONDS)

    def watch(self, job_id: str) -> Iterator[Event]:
        with self._errors():
            yield from self._node.Watch(wire.JobId(id=job_id))

    def describe(self, job_id: str) -> wire.JobStatus:
        with self._errors():
            return self._node.Describe(wire.JobId(id=job_id), timeout=_ANSWER_SECONDS)

    def fetch(self, job_id: str, folder: Path) -> None:
        with self._errors():
            pieces = self._node.Fetch(wire.JobId(id=job_id))
            for name, parts in itertools.groupby(pieces, lambda piece: piece.name):
                folder.mkdir(parents=True, exist_ok=True)
                with (folder / name).open("wb") as file:
                    file.writelines(piece.data for piece in parts)

    def jobs(self) -> list[wire.JobStatus]:
        with self._errors():
            return list(self._node.List(wire.ListJobs(), timeout=_ANSWER_SECONDS).jobs)

    def cancel(self, job_id: str) -> wire.JobStatus:
        with self._errors():
            return self._node.Cancel(wire.JobId(id=job_id), timeout=_ANSWER_SECONDS)

    def resume(self, job_id: str) -> wire.JobStatus:
        with self._errors():
            return self._node.Resume(wire.JobId(id=job_id), timeout=_ANSWER_SECONDS)

    def approvals(self) -> list[Request]:
        with self._errors():
            return list(self._node.Approvals(wire.Heartbeat(), timeout=_ANSWER_SECONDS).requests)

    def decide(self, decision: Decision) -> Request:
        with self._errors():
            return self._node.Decide(decision, timeout=_ANSWER_SECONDS)

    def datasets(self) -> list[OfferedDataset]:
        with self._errors():
            return list(self._node.Datasets(wire.Heartbeat(), timeout=_ANSWER_SECONDS).datasets)

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except grpc.RpcError as error:
            if is_refusal(error):
                raise FedloomError(error.details() or "") from None
            message = f"its node is not running; start it with `fedloom node {self.folder}`"
            raise NodeDown(message, party=self.name) from None
