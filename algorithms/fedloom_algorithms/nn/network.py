"""A torch module as the papers write it: one vector of weights w, a loss f(w) and its gradient."""

import asyncio
import hashlib
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from fedloom_algorithms.nn.schema import Examples, Schema
from fedloom_algorithms.nn.settings import Loss
from fedloom_algorithms.nn.source import Lazy
from fedloom_core.arrays import Floats, Singles
from fedloom_core.errors import FedloomError

Batch = tuple[Tensor, Tensor]
Gradient = Callable[[], tuple[Tensor, Tensor]]  # the loss and its gradient, on the next batch
_ROWS_AT_ONCE = 1024
_FOR_AMOUNTS: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "squared": lambda output, y: functional.mse_loss(output, y) / 2,
    "absolute": functional.l1_loss,
    "huber": functional.huber_loss,
}
_torch_thread = ThreadPoolExecutor(1, thread_name_prefix="torch")


def seeded[Result](seed: str, work: Callable[[], Result]) -> Future[Result]:
    """torch has one generator, so parties in one process take turns, and each seeds it."""

    def turn() -> Result:
        number = int.from_bytes(hashlib.sha256(seed.encode()).digest()[:7])
        torch.default_generator.manual_seed(number)
        return work()

    return _torch_thread.submit(turn)


async def compute[Result](seed: str, work: Callable[[], Result]) -> Result:
    return await asyncio.wrap_future(seeded(seed, work))


def usable_device(name: str) -> torch.device:
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        message = f'the device `{name}` cannot be used there; set device = "cpu"'
        raise FedloomError(message, detail=str(error).partition("\n")[0]) from None


class Network:
    """The module's trainable parameters become views of `w`, with those that are `last` last."""

    def __init__(
        self, module: nn.Module, schema: Schema, device: torch.device, loss: Loss | None = None
    ) -> None:
        self.module, self.schema, self.device = module.float().to(device), schema, device
        self.loss_name = loss or ("cross-entropy" if schema.classes else "squared")
        if (self.loss_name == "cross-entropy") != bool(schema.classes):
            kind = "classes" if schema.classes else "amounts"
            raise FedloomError(f"the `{loss}` loss is not for {kind}; remove `loss`, or set `task`")

    def prepare(self, sample: NDArray[Any]) -> None:
        """One trial run, which also gives lazy modules their shapes."""
        try:
            self.outputs(sample)
        except Exception as error:
            raise FedloomError(
                f"the model does not fit the data: it must take rows of shape {self.schema.shape} "
                f"and give {self.schema.outputs} output(s) for each; change the model or the data",
                detail=f"{type(error).__name__}: {error}",
            ) from error
        self.arrange(last=())

    def arrange(self, last: Collection[str]) -> None:
        trainable = {name: p for name, p in self.module.named_parameters() if p.requires_grad}
        if not trainable:
            raise FedloomError("the model has no weights to train; give it some")
        self.parameters = dict(sorted(trainable.items(), key=lambda item: item[0] in last))
        self.w = torch.cat([p.detach().reshape(-1) for p in self.parameters.values()])
        views = self.w.split([p.numel() for p in self.parameters.values()])
        for parameter, view in zip(self.parameters.values(), views, strict=True):
            parameter.data = view.view(parameter.shape)

    def layers(self) -> list[str]:
        """The names of the modules that have weights of their own, in order."""
        return [name for name, part in self.module.named_modules() if list(part.parameters(False))]

    def head(self) -> nn.Linear:
        head = self.module.get_submodule(self.layers()[-1])
        if not isinstance(head, nn.Linear) or len(self.layers()) < 2 or head.bias is None:
            raise FedloomError(
                "this job needs a model with hidden layers, whose last layer is a torch.nn.Linear "
                'with a bias; use kind = "mlp" or "cnn"'
            )
        return head

    def tensor(self, x: NDArray[Any]) -> Tensor:
        values = torch.from_numpy(x if x.flags.writeable else x.copy()).to(self.device)
        return values.float() if values.is_floating_point() else values

    def batches(self, examples: Examples, size: int) -> Iterator[Batch]:
        """Endless, and all of one size, since BatchNorm cannot take a last batch of one row."""
        size = min(size or len(examples), len(examples))
        while True:
            order = torch.randperm(len(examples)).numpy()
            for rows in order[: len(order) // size * size].reshape(-1, size):
                yield self.tensor(examples.x[rows]), self.tensor(examples.y[rows])

    def forward(self, x: Tensor) -> Tensor:
        outputs: Tensor = self.module(x).reshape(len(x), -1)
        if (outputs.shape[1], self.schema.outputs) == (1, 2):  # one logit for two classes
            return functional.pad(outputs, (1, 0))
        if outputs.shape[1] != self.schema.outputs:
            raise ValueError(f"it gives {outputs.shape[1]} outputs")
        return outputs

    def criterion(self, outputs: Tensor, y: Tensor) -> Tensor:
        if self.schema.classes:
            return functional.cross_entropy(outputs, y)
        return _FOR_AMOUNTS[self.loss_name](outputs[:, 0], y.to(outputs.dtype))

    def loss(self, batch: Batch) -> Tensor:
        return self.criterion(self.forward(batch[0]), batch[1])

    def gradient(self, loss: Tensor, differentiable: bool = False) -> Tensor:
        parts = torch.autograd.grad(
            loss,
            list(self.parameters.values()),
            create_graph=differentiable,
            materialize_grads=True,
        )
        return torch.cat([part.reshape(-1) for part in parts])

    def on(self, batches: Iterator[Batch]) -> Gradient:
        return lambda: (loss := self.loss(next(batches)), self.gradient(loss))

    def descend(
        self, gradient: Gradient, steps: int, rate: float, clip: float, first: int = 0
    ) -> float:
        """SGD on w[first:], with the gradient's norm held to `clip`. Returns the mean loss."""
        self.module.train()
        total = 0.0
        for _ in range(steps):
            loss, g = gradient()
            norm = g[first:].norm().item()
            self.w[first:].sub_(g[first:], alpha=rate * (clip / norm if norm > clip > 0 else 1))
            total += loss.item()
        return total / max(steps, 1)

    @torch.no_grad()
    def outputs(self, x: NDArray[Any] | Lazy) -> Floats:
        self.module.eval()
        starts = range(0, len(x), _ROWS_AT_ONCE)
        parts = [self.forward(self.tensor(x[at : at + _ROWS_AT_ONCE])).cpu() for at in starts]
        return torch.cat([torch.zeros(0, self.schema.outputs), *parts]).double().numpy()

    @contextmanager
    def tapped(self) -> Iterator[list[Tensor]]:
        """The head's input at each forward pass: the output of the rest, the extractor."""
        inputs: list[Tensor] = []
        with self.head().register_forward_pre_hook(lambda _, given: inputs.append(given[0])):
            yield inputs

    def extract(self, x: NDArray[Any] | Lazy) -> Singles:
        with self.tapped() as inputs:
            self.outputs(x)
        none = torch.zeros(0, self.head().in_features)
        features = torch.cat([none, *(part.cpu() for part in inputs)]).numpy()
        if len(features) != len(x) or not np.isfinite(features).all():
            raise FedloomError(
                "the model's last layer must get one finite vector for each row; check the data "
                "and the model, or lower `learning_rate`"
            )
        return features

    def validate(self, examples: Examples) -> tuple[float, int]:
        """The summed loss, and how many classes are right."""
        if not len(examples):
            return 0.0, 0
        outputs = self.outputs(examples.x)
        loss = self.criterion(torch.from_numpy(outputs), torch.from_numpy(examples.y)).item()
        right = int((outputs.argmax(axis=1) == examples.y).sum()) if self.schema.classes else 0
        return loss * len(examples), right

    def measure(self, examples: Examples) -> dict[str, float]:
        return self.schema.measure(examples.y, self.outputs(examples.x))

    def snapshot(self, names: Collection[str] | None = None) -> dict[str, Tensor]:
        state = self.module.state_dict()
        chosen = state if names is None else names
        return {name: state[name].to("cpu", copy=True).contiguous() for name in chosen}

    def restore(self, snapshot: dict[str, Tensor]) -> None:
        self.module.load_state_dict(snapshot, strict=False)
