"""Parties made of MNIST images, and in-process jobs on them."""

import functools
import json
import statistics
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np

import fedloom
from measuring import SHARED

Rows = Sequence[np.ndarray]  # each party's positions among the images


@functools.cache
def mnist() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Images, labels, and whether each is in the standard test set."""
    with np.load(SHARED / "data" / "mnist" / "mnist.npz") as data:
        return data["images"], data["labels"], data["is_test"].astype(bool)


def train(folder: Path, own: Rows, held_out: Rows | None, job: dict) -> fedloom.Result:
    import torch

    torch.set_num_threads(1)
    images, labels, _ = mnist()
    for name, parts in (("party", own), ("check", held_out or [])):
        for number, rows in enumerate(parts, 1):
            np.savez(folder / f"{name}-{number}.npz", x=images[rows], y=labels[rows])
    party = {"data": folder / "party-*.npz"}
    party |= {"validation_data": folder / "check-*.npz"} if held_out else {}
    return fedloom.run(job | {"parties": {"party": party}}, folder / "out", in_process=True)


def in_scratch(work: Callable[..., dict], *settings: object) -> dict:
    with tempfile.TemporaryDirectory() as scratch:
        figures = work(Path(scratch), *settings)
    print(" ", *settings, json.dumps(figures), flush=True)
    return figures


def run_all(work: Callable[..., dict], cases: list[tuple]) -> dict[tuple, dict]:
    """One job on each core."""
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        futures = [pool.submit(in_scratch, work, *case) for case in cases]
        return {case: future.result() for case, future in zip(cases, futures, strict=True)}


def spread(percentages: list[float]) -> str:
    return f"{statistics.mean(percentages):.1f} ± {statistics.stdev(percentages):.1f}"
