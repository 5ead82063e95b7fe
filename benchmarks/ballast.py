"""A model of any size that costs nothing to run, for timing rounds."""

import os

import torch


class Ballast(torch.nn.Linear):
    def __init__(self, shape: tuple[int, ...], outputs: int) -> None:
        super().__init__(shape[0], outputs)
        self.ballast = torch.nn.Parameter(torch.randn(int(os.environ["BALLAST"])))
