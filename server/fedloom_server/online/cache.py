"""What is slow to load: loaded in a thread, and again when its files change."""

import asyncio
import logging
import math
import os
import time
import traceback
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from typing import cast

from fedloom_core.errors import FedloomError
from fedloom_core.link.circle import Refusal

_RETRY_SECONDS = 30  # after a failure, though nothing seems to have changed
_UNUSED_SECONDS = 300
log = logging.getLogger(__name__)


def stamp_of(path: Path | os.DirEntry[str]) -> object:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def stamps_in(folder: Path) -> object:
    try:
        with os.scandir(folder) as files:
            return {file.name: stamp_of(file) for file in files}
    except OSError:
        return None


def refusal_for(error: Exception) -> Refusal:
    """An unforeseen error's text could hold an id or a value, so it goes nowhere."""
    if isinstance(error, FedloomError):
        return Refusal.of(error, HTTPStatus.SERVICE_UNAVAILABLE)
    if isinstance(error, MemoryError):
        message = "it ran out of memory; give its machine more, or use less data"
        return Refusal(HTTPStatus.SERVICE_UNAVAILABLE, message)
    place, kind = traceback.extract_tb(error.__traceback__)[-1], type(error).__name__
    log.error("internal error: %s at %s:%s", kind, Path(place.filename).name, place.lineno)
    message = f"fedloom met an internal error ({kind}); please report it"
    return Refusal(HTTPStatus.INTERNAL_SERVER_ERROR, message)


@dataclass
class _Kept:
    stamp: object
    outcome: object  # a Refusal, if loading failed
    expires: float
    used: float


class Cache:
    """A key always goes with one type of value."""

    def __init__(self) -> None:
        self._kept: dict[Hashable, _Kept] = {}
        self._loading: dict[Hashable, asyncio.Task[None]] = {}

    async def get[Value](
        self,
        key: Hashable,
        stamp: Callable[[], object],
        load: Callable[[], Value],
        seconds: float = math.inf,
    ) -> Value:
        """Never a value whose stamp has changed, even during its loading. One that is merely over
        `seconds` old serves until it has been loaded again."""
        while True:
            kept, present, now = self._kept.get(key), stamp(), time.monotonic()
            holds = kept is not None and kept.stamp == present
            if not (kept and holds and now < kept.expires) and key not in self._loading:
                self._loading[key] = asyncio.create_task(self._load(key, present, load, seconds))
            if kept and holds:
                kept.used = now
                if not isinstance(kept.outcome, Refusal):
                    return cast(Value, kept.outcome)
                no = kept.outcome  # raised itself, it would keep every traceback
                raise Refusal(no.status, no.message, party=no.party, detail=no.detail)
            await asyncio.shield(self._loading[key])

    def drop_unused(self) -> None:
        since = time.monotonic() - _UNUSED_SECONDS
        self._kept = {key: kept for key, kept in self._kept.items() if kept.used > since}

    async def _load[Value](
        self, key: Hashable, stamp: object, load: Callable[[], Value], seconds: float
    ) -> None:
        outcome: Value | Refusal
        try:
            outcome = await asyncio.to_thread(load)
        except Exception as error:
            outcome, seconds = refusal_for(error), min(seconds, _RETRY_SECONDS)
            earlier = self._kept.get(key)
            if outcome.detail and not (earlier and earlier.stamp == stamp):
                log.warning("%s", outcome)
        now = time.monotonic()
        self._kept[key] = _Kept(stamp, outcome, now + seconds, now)
        del self._loading[key]
