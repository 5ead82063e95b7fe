"""What a node's owner might register."""

import asyncio
import os
import time
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import nn

if TYPE_CHECKING:  # so an annotation below cannot be evaluated
    from collections.abc import Sequence


def scaled(factor, shape, outputs):
    module = nn.Linear(shape[0], outputs)
    module.spare = nn.Parameter(factor * torch.randn(1000))
    module.weight.data *= min(factor, 1)
    return module


def tiny_weights(shape: Sequence[int], outputs):
    return scaled(1e-4, shape, outputs)


def huge_weights(shape, outputs):
    return scaled(1e4, shape, outputs)


class Awkward(nn.Module):
    """Tokens in, one logit out, with dropout, a lazy layer, a frozen one and an infinite mask."""

    def __init__(self):
        super().__init__()
        self.embedding, self.frozen = nn.Embedding(10, 8), nn.Linear(8, 8).requires_grad_(False)
        self.drop, self.head = nn.Dropout(0.1), nn.LazyLinear(1)
        self.register_buffer("mask", torch.tensor([0, 0, -torch.inf]))

    def forward(self, tokens):
        mixed = (self.embedding(tokens) * self.mask.softmax(0)[:, None]).sum(1)
        return self.head(self.drop(mixed + self.frozen(mixed)))[:, 0]


class Tokens(torch.utils.data.Dataset):
    def __init__(self):
        self.tokens = torch.from_numpy(np.random.default_rng(0).integers(0, 10, (200, 3)))

    def __len__(self):
        return len(self.tokens)

    def __getitem__(self, row):
        return self.tokens[row], int(self.tokens[row, :2].sum() > 9)


def narrow(shape, outputs):
    return nn.Linear(shape[0] + 1, outputs)


def rigged(shape, outputs):
    """Linear. The file `fault` in its node's folder names a message to stall before."""
    from fedloom_algorithms.horizontal import party
    from fedloom_core.link.link import Link

    send, play, folders = Link.send, party._round, []

    async def note_folder(link, seat, *rest):
        folders[:] = [seat.node_folder]
        await play(link, seat, *rest)

    async def send_or_stall(link, step, body, to=None):
        fault = folders[0] / "fault" if folders else Path(os.devnull)
        if fault.is_file() and fault.read_text() == f"{link.path} {step.name}":
            await asyncio.sleep(0.5)  # what was sent before has left
            fault.rename(fault.with_name("stalled"))
            time.sleep(600)
        await send(link, step, body, to)

    Link.send, party._round = send_or_stall, note_folder
    return nn.Linear(shape[0], outputs)
