"""Generated files are committed, and must be what their sources give."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


def stale(generator, out):
    subprocess.run([sys.executable, generator, out], check=True)
    made = [path.relative_to(out) for path in out.rglob("*.*")]
    assert made
    return [n for n in made if (out / n).read_bytes() != (generator.parent / n).read_bytes()]


def test_the_stubs_are_current(tmp_path):
    assert not stale(ROOT / "protos" / "generate.py", tmp_path), "run `make generate`"


def test_the_message_diagrams_are_current(tmp_path):
    assert not stale(ROOT / "docs" / "generate.py", tmp_path), "run `make generate`"
