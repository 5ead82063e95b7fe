import sqlite3

import pytest

from fedloom_core.errors import FedloomError
from fedloom_core.store.files import replacing, write_private
from fedloom_core.store.jobs import JobStore
from fedloom_protos.v1.jobs_pb2 import RUNNING, SUCCEEDED, JobStatus
from fedloom_protos.v1.node_pb2 import Event


def test_jobs_outlast_the_daemon_and_show_only_to_their_members(tmp_path):
    store, done = JobStore(tmp_path), JobStatus(id="a'; --", state=SUCCEEDED)
    store.save(JobStatus(id=done.id, state=RUNNING), members=["bank"])
    store.save(done, events=[Event(note="a note")])
    store.save(JobStatus(id="b", state=RUNNING), members=["bank", "telco"])
    store.close()
    store = JobStore(tmp_path)
    assert (store.find(done.id), store.events(done.id)) == (done, [Event(note="a note")])
    assert [job.id for job in store.latest_of("bank", 10)] == ["b", done.id]
    assert store.latest_of("telco", 10) == store.unsettled() == [store.find("b")]


def test_a_database_from_a_later_release_is_left_alone(tmp_path):
    sqlite3.connect(tmp_path / "jobs.sqlite").execute("PRAGMA user_version = 99")
    with pytest.raises(FedloomError, match=r"format 99.*upgrade fedloom"):
        JobStore(tmp_path)


def test_a_failed_write_keeps_the_earlier_file(tmp_path):
    write_private(path := tmp_path / "model", b"whole")
    with pytest.raises(RuntimeError), replacing(path) as scratch:
        scratch.write_bytes(b"half")
        raise RuntimeError
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"whole", 0o600)
    assert list(tmp_path.iterdir()) == [path]
