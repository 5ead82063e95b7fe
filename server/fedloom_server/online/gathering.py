"""Preparing the rows of requests that arrive together in one go, which costs hardly more."""

import asyncio
import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

from fedloom_algorithms.online import GuestPart, Id, Prepared, Values
from fedloom_server.online.shelf import Model

_FEW_ROWS = 20  # more are prepared alone, in a thread
_CROWD = 4  # with more requests than this under way, it pays to wait for company
_LINGER_SECONDS = 0.004


@dataclass(frozen=True)
class _Waiting:
    ids: Sequence[Id]
    values: Sequence[Values]
    prepared: asyncio.Future[Prepared | Exception]


class Gathering:
    def __init__(self) -> None:
        self._waiting: dict[tuple[Model, bool], list[_Waiting]] = {}
        self._working: set[asyncio.Task[None]] = set()
        self._under_way = 0

    @contextlib.contextmanager
    def request(self) -> Iterator[None]:
        self._under_way += 1
        try:
            yield
        finally:
            self._under_way -= 1

    async def prepare(
        self, model: Model, ids: Sequence[Id], values: Sequence[Values], fallback: bool
    ) -> Prepared:
        part: GuestPart = model.part
        if len(ids) > _FEW_ROWS or not all(_is_plain(model, row) for row in values):
            return await asyncio.to_thread(part.prepare, ids, values, fallback)
        if (model, fallback) not in self._waiting:
            self._working.add(task := asyncio.create_task(self._work(model, fallback)))
            task.add_done_callback(self._working.discard)
        request = _Waiting(ids, values, asyncio.get_running_loop().create_future())
        self._waiting.setdefault((model, fallback), []).append(request)
        if isinstance(prepared := await asyncio.shield(request.prepared), Exception):
            raise prepared
        return prepared

    async def _work(self, model: Model, fallback: bool) -> None:
        if self._under_way > _CROWD:
            await asyncio.sleep(_LINGER_SECONDS)
        while requests := self._waiting[model, fallback]:
            self._waiting[model, fallback] = []
            if model.part.is_slow:
                outcomes = await asyncio.to_thread(_together, model.part, requests, fallback)
            else:
                outcomes = _together(model.part, requests, fallback)
            for request, outcome in zip(requests, outcomes, strict=True):
                request.prepared.set_result(outcome)
        del self._waiting[model, fallback]


def _is_plain(model: Model, row: Values) -> bool:
    """Text that is parsed, such as a date or an amount with a unit, may be read differently beside
    other rows. Numbers and categories are not."""
    kinds = model.manifest.columns
    return all(kinds.get(name) == "categorical" for name in row if isinstance(row[name], str))


def _together(
    part: GuestPart, requests: list[_Waiting], fallback: bool
) -> Sequence[Prepared | Exception]:
    """If they fail together, each is tried alone: a bad one spoils no other, nor shows in it."""
    if len(requests) > 1:
        ids = [id for request in requests for id in request.ids]
        values = [row for request in requests for row in request.values]
        bounds = pairwise(accumulate((len(request.ids) for request in requests), initial=0))
        with contextlib.suppress(Exception):
            whole = part.prepare(ids, values, fallback)
            return [Prepared(whole.ids[a:b], whole.rows[a:b]) for a, b in bounds]
    return [_alone(part, request, fallback) for request in requests]


def _alone(part: GuestPart, request: _Waiting, fallback: bool) -> Prepared | Exception:
    try:
        return part.prepare(request.ids, request.values, fallback)
    except Exception as error:
        return error
