"""Timing commands, and finding the peers and the data."""

import contextlib
import os
import platform
import re
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"
PEERS = Path(os.environ.get("FEDLOOM_PEERS", ROOT / ".peers"))
FEDLOOM = [sys.executable, "-m", "fedloom"]


def machine() -> str:
    from fedloom_core.crypto.kernel.lanes import HAS_IFMA, LANES

    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    vectors = "AVX-512 IFMA" if HAS_IFMA else f"{64 * LANES}-bit vectors, no IFMA"
    return f"{named[1] if named else platform.processor()}, {os.cpu_count()} cores, {vectors}"


def peer_python(name: str) -> Path | None:
    python = PEERS / name / "bin" / "python"
    return python if python.exists() else None


def peer_results(command: Sequence[str | Path], **environment: str) -> Iterator[str]:
    """A peer script's RESULT lines. Its processes end with the iterator: FATE's would linger."""
    process = subprocess.Popen(
        command,
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
        start_new_session=True,
    )
    assert process.stdout
    try:
        yield from (line for line in process.stdout if "RESULT" in line)
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@dataclass(frozen=True)
class Measured:
    seconds: float
    peak_mib: dict[str, float]  # by the module that a process runs

    @property
    def largest_mib(self) -> float:
        return max(self.peak_mib.values())


def measure(command: Sequence[str | Path]) -> Measured:
    """Wall time, and each process's high-water mark of memory, read ten times a second."""
    started, peaks = time.perf_counter(), {}
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    while True:
        try:
            errors = process.communicate(timeout=0.1)[1]
            break
        except subprocess.TimeoutExpired:
            for member in [process, *process.children(recursive=True)]:
                with contextlib.suppress(psutil.Error, OSError, ValueError, TypeError):
                    words = member.cmdline()
                    module = words[words.index("-m") + 1] if "-m" in words else "script"
                    status = Path(f"/proc/{member.pid}/status").read_text()
                    kib = int(re.search(r"VmHWM:\s*(\d+)", status)[1])
                    peaks[module] = max(peaks.get(module, 0), kib / 1024)
    if process.returncode:
        sys.exit(errors)
    return Measured(time.perf_counter() - started, peaks)
