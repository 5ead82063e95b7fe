"""The worked examples in the docs, run as they are written."""

import re
import shlex
from pathlib import Path

from support.deployment import command

PAGE = Path(__file__).parents[1] / "docs" / "examples.md"


def test_every_block_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r'```(\w+)(?: title="(.*?)")?\n(.*?)```', PAGE.read_text(), re.DOTALL)
    assert {language for language, _, _ in blocks} == {"python", "toml", "sh"}
    names = {}
    for language, title, text in blocks:
        if language == "python":
            exec(text, names)
        elif language == "toml":
            Path(title).write_text(text)
        for line in text.splitlines() * (language == "sh"):
            done = command(*shlex.split(line)[1:])
            assert done.returncode == 0, f"{line}\n{done.stdout}{done.stderr}"
