"""A node's work between jobs. It is imported when the settings or a partner call for it."""

import contextlib
from collections.abc import AsyncIterator
from functools import cached_property
from typing import TYPE_CHECKING

from fedloom_core.identity.credentials import Credentials
from fedloom_core.link.answering import Answerer, Enquiry
from fedloom_core.link.asking import Asker
from fedloom_core.spec.online import Online
from fedloom_protos.v1.letters_pb2 import Catalogue, Letter
from fedloom_server.admission import Admission
from fedloom_server.attendance import Attendance

if TYPE_CHECKING:
    from starlette.routing import Route

    from fedloom_server.online.desk import Desk


class Enquiries:
    def __init__(
        self, admission: Admission, credentials: Credentials, attendance: Attendance
    ) -> None:
        self._admission, self._credentials, self._attendance = admission, credentials, attendance
        self._asker = Asker(credentials, attendance.post, attendance.check_line)
        self._answerer = Answerer(credentials, attendance.post, self._respond)

    def hear(self, letter: Letter) -> None:
        asks = letter.WhichOneof("kind") in ("greeting", "question")
        (self._answerer if asks else self._asker).hear(letter)

    async def datasets(self) -> Catalogue:
        from fedloom_server.online.catalogue import offered_by

        return await offered_by(self._admission, self._asker)

    @contextlib.asynccontextmanager
    async def online(self, settings: Online | None) -> AsyncIterator[None]:
        if not (settings and settings.serves):
            if settings:
                self._desk.start_warming()
            yield
            return
        from fedloom_server.online.scoring import Scoring
        from fedloom_server.web.scoring import PUBLIC, scoring_routes
        from fedloom_server.web.server import serving

        scoring, admission = Scoring(self._desk.shelf, self._asker), self._admission
        self._desk.start_warming(scoring.warm)
        pages, open_to_all = self._console(settings) if settings.console else ([], ())
        routes, public = [*scoring_routes(scoring), *pages], (*PUBLIC, *open_to_all)
        async with serving(admission.name, admission.folder, settings, routes, public):
            yield

    def _console(self, settings: Online) -> tuple[list[Route], tuple[str, ...]]:
        from fedloom_server.console.node import Node
        from fedloom_server.console.routes import PATHS, Console

        node = Node(self._admission, self._credentials, self._attendance, self._asker)
        return Console(node, settings).routes(), PATHS

    @cached_property
    def _desk(self) -> Desk:
        from fedloom_server.online.desk import Desk
        from fedloom_server.online.shelf import Shelf

        return Desk(Shelf(self._admission, self._attendance.jobs.running))

    async def _respond(self, enquiry: Enquiry) -> bytes:
        """An empty question asks only whether this node is there."""
        return await self._desk.respond(enquiry) if enquiry.question.ByteSize() else b""
