"""Paillier on one core with 2048-bit keys, beside each installed peer."""

import os
import re
import sys
import time
from collections.abc import Callable

os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # before the kernel counts its cores

import numpy as np

from fedloom_core.crypto.encryptor import Encryptor
from fedloom_core.crypto.paillier import PrivateKey
from measuring import SHARED, machine, peer_python, peer_results

ROWS = 24_000  # the training rows of default_credit
PEER_ROWS = 500  # their time for each element does not depend on the length
OPERATIONS = {
    "enc": "encrypt, own key",
    "public": "encrypt, public key",
    "dot24": "dot product, 24 bits",
    "dot53": "dot product, 53 bits",
    "dec": "decrypt",
}


def microseconds(work: Callable[[], object], elements: int) -> float:
    times = []
    for _ in range(3):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times) / elements * 1e6


def ours() -> dict[str, float]:
    """Encryption includes building its tables, and the bytes for the wire."""
    rng, key = np.random.default_rng(0), PrivateKey.generate()
    plaintexts = rng.integers(0, 2**16, ROWS).tolist()
    few = Encryptor(key, PEER_ROWS).encrypt(plaintexts[:PEER_ROWS])
    ciphertexts = key.public_key.read(Encryptor(key, ROWS).encrypt(plaintexts))
    figures = {"dec": microseconds(lambda: key.open(few), PEER_ROWS)}
    for name, with_key in (("enc", key), ("public", key.public_key)):
        figures[name] = microseconds(
            lambda k=with_key: Encryptor(k, ROWS).encrypt(plaintexts), ROWS
        )
    for bits in (24, 53):
        factors = rng.integers(2 ** (bits - 1), 2**bits, (ROWS, 1))
        expected = sum(m * k for m, k in zip(plaintexts, factors[:, 0].tolist(), strict=True))
        assert key.open(ciphertexts.dot(factors).rerandomised()) == [expected]
        figures[f"dot{bits}"] = microseconds(lambda k=factors: ciphertexts.dot(k), ROWS)
    return figures


def peers() -> dict[str, dict[str, float]]:
    pythons = {"phe": sys.executable, "heu:ZPaillier": peer_python("heu")}
    pythons |= {name: peer_python(name) for name in ("fate", "ipcl")}
    figures = {}
    for name, python in pythons.items():
        script = [python, SHARED / "peers" / "paillier_prims.py", name, str(PEER_ROWS)]
        if line := python and next(peer_results(script), None):
            timed = {op: float(wall) for op, wall in re.findall(r"(\w+)=([\d.]+)\(", line)}
            figures[name] = timed | {"public": timed["enc"]}
        else:
            print(f"{name} is left out; `make peers` installs it")
    return figures


def main() -> None:
    print(machine())
    theirs, mine = peers(), ours()
    print(f"{'µs an element':<24}{'fedloom':>9}{'fastest peer':>28}{'ratio':>8}")
    for operation, title in OPERATIONS.items():
        best, name = min((figures[operation], name) for name, figures in theirs.items())
        ratio = best / mine[operation]
        print(f"{title:<24}{mine[operation]:>9.1f}{name:>18}{best:>10.1f}{ratio:>7.1f}×")


if __name__ == "__main__":
    main()
