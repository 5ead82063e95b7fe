"""What reaches standard error and the private file, from a process that logs as a daemon does."""

import logging
import subprocess
import sys
import textwrap

import pytest

import fedloom
from fedloom_core.runtime import logs
from fedloom_core.store.log_lines import log_file

SET_UP = """
import logging, pathlib, sys
from fedloom_core.errors import FedloomError
from fedloom_core.runtime.logs import keeping_log, log_to_standard_error
log = logging.getLogger("fedloom_server.jobs")
"""
SECRETS = """
log.info("started", extra={"job": "j1"})
log.warning("repeated id %s", "person-1", extra={"job": "j1", "private": True})
log.warning("%s", FedloomError("an id is blank", detail="near person-2", party="bank"))
try:
    int("person" + "-3")
except ValueError as error:
    logging.getLogger("asyncio").exception("a task raised %r", error)
"""
log = logging.getLogger("fedloom_server.jobs")


def standard_error(folder, script, first="log_to_standard_error()"):
    body = textwrap.indent(script, "    ")
    program = f"{SET_UP}\n{first}\nwith keeping_log(pathlib.Path(sys.argv[1])):\n{body}"
    words = [sys.executable, "-c", program, folder]
    return subprocess.run(words, capture_output=True, text=True, check=True).stderr


def messages(folder, *job, **choice):
    return [line.message for line in fedloom.logs(*job, node=folder, **choice)]


def test_ids_reach_the_owners_file_and_not_standard_error(tmp_path):
    printed = standard_error(tmp_path, SECRETS)
    assert "person" not in printed + str(messages(tmp_path, private=False))
    assert "job j1: started" in printed and "bank: an id is blank" in printed
    assert "internal error in asyncio (ValueError)" in printed
    assert all(f"person-{number}" in str(messages(tmp_path)) for number in (1, 2, 3))
    assert messages(tmp_path, "j1", level="warning") == ["repeated id person-1"]
    assert log_file(tmp_path).stat().st_mode & 0o077 == 0


def test_a_program_that_embeds_a_daemon_gets_no_ids(tmp_path):
    printed = standard_error(tmp_path, SECRETS, first="logging.basicConfig()")
    assert "started" in printed and "person" not in printed


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_disk_is_said_once_and_spills_nothing(tmp_path):
    log_file(tmp_path).parent.mkdir()
    log_file(tmp_path).symlink_to("/dev/full")
    printed = standard_error(tmp_path, SECRETS)
    assert printed.count("No space left on device") == 1
    assert "person" not in printed and "Traceback" not in printed


def test_a_partners_words_cannot_forge_a_line(tmp_path):
    printed = standard_error(tmp_path, r'log.warning("failed: %s", "no\nerror \x1b[2J")')
    assert len(printed.splitlines()) == 1 and "\x1b" not in printed


def test_the_log_is_bounded_and_a_follower_keeps_up(tmp_path, monkeypatch):
    monkeypatch.setattr(logs, "_FILE_BYTES", 1000)
    with logs.keeping_log(tmp_path):
        for number in range(200):
            log.info("%s", number)
        assert sum(file.stat().st_size for file in (tmp_path / "logs").iterdir()) <= 5000
        kept = messages(tmp_path)
        assert len(kept) > 20 and kept == [str(n) for n in range(200 - len(kept), 200)]
        following = fedloom.logs(node=tmp_path, last=1, follow=True)
        assert next(following).message == "199"
        for number in range(200, 208):  # more than one file holds
            log.info("%s", number)
        assert [next(following).message for _ in range(8)] == [str(n) for n in range(200, 208)]


def test_a_torn_line_costs_no_other(tmp_path):
    for word in ("before", "after"):
        with logs.keeping_log(tmp_path):
            log.info(word)
        with log_file(tmp_path).open("a") as file:
            file.write('{"time": "20')
    assert messages(tmp_path) == ["before", "after"]


def test_a_folder_without_a_log_is_named(tmp_path):
    with pytest.raises(fedloom.FedloomError, match="holds no log"):
        fedloom.logs(node=tmp_path)
