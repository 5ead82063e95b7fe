"""Where partners' questions arrive."""

import asyncio
import contextlib
from collections.abc import Callable, Coroutine
from http import HTTPStatus
from typing import Any

from fedloom_core.link.answering import Enquiry
from fedloom_core.link.circle import Refusal
from fedloom_server.online.cache import refusal_for
from fedloom_server.online.catalogue import offered_to
from fedloom_server.online.hosting import Hosting
from fedloom_server.online.shelf import Shelf

_Warm = Callable[[str], Coroutine[Any, Any, None]]
_WARM_SECONDS = 2


class Desk:
    def __init__(self, shelf: Shelf) -> None:
        self.shelf, self._hosting = shelf, Hosting(shelf)
        self._warming: asyncio.Task[None] | None = None

    async def respond(self, enquiry: Enquiry) -> bytes:
        self.start_warming()
        try:
            if enquiry.question.HasField("score"):
                return await self._hosting.answer(enquiry)
            if enquiry.question.HasField("datasets"):
                return (await offered_to(enquiry.asker, self.shelf)).SerializeToString()
        except Exception as error:
            raise refusal_for(error) from None
        message = "its node does not know this question; run the same version of fedloom on both"
        raise Refusal(HTTPStatus.NOT_IMPLEMENTED, message)

    def start_warming(self, warm_served: _Warm | None = None) -> None:
        """Load what the settings name before it is asked for, and again when it changes."""
        self._warming = self._warming or asyncio.create_task(self._keep_warm(warm_served))

    async def _keep_warm(self, warm_served: _Warm | None) -> None:
        while True:
            with contextlib.suppress(Refusal):
                _, online = await self.shelf.offers()
                loads = [self._hosting.warm(name) for name in online.hosting]
                loads += map(warm_served, online.models) if warm_served else []
                await asyncio.gather(*loads, return_exceptions=True)
            self.shelf.drop_unused()
            await asyncio.sleep(_WARM_SECONDS)
