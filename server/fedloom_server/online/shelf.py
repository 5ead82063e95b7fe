"""A node's settings, models and datasets as they are now, held in memory between questions."""

import math
import threading
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fedloom_algorithms.online import Part, Prepared
from fedloom_algorithms.registry import online_part
from fedloom_core.errors import FedloomError
from fedloom_core.link.circle import Refusal
from fedloom_core.spec.job import Job
from fedloom_core.spec.offer import NODE_FILE, Offer, Offers
from fedloom_core.spec.online import Online
from fedloom_core.store.models import MANIFEST, Manifest, find_model
from fedloom_server.admission import Admission
from fedloom_server.online.cache import Cache, stamp_of, stamps_in

if TYPE_CHECKING:
    from numpy.typing import NDArray

_LOOK_AGAIN_SECONDS = 1  # for changes that no stamp shows, such as a link that points elsewhere


@dataclass(frozen=True, eq=False)
class Model:
    manifest: Manifest
    seal: str
    part: Any  # a GuestPart or a HostPart

    @property
    def algorithm(self) -> str:
        return str(self.manifest.spec["algorithm"])

    def entry[Entry](self, entries: Mapping[str, Entry]) -> Entry | None:
        return entries.get(self.manifest.job) or entries.get(self.manifest.name)


@dataclass(frozen=True)
class Lookup:
    positions: Mapping[str, int]
    rows: NDArray[Any]

    @classmethod
    def of(cls, prepared: Prepared) -> Lookup:
        return cls({id: position for position, id in enumerate(prepared.ids)}, prepared.rows)

    def find(self, ids: list[str]) -> tuple[NDArray[Any], list[bool]]:
        """The rows of the ids that it has, and which those are."""
        found = list(map(self.positions.get, ids))
        return self.rows[[p for p in found if p is not None]], [p is not None for p in found]


class Shelf:
    def __init__(self, admission: Admission, running: Callable[[], Collection[str]]) -> None:
        self.name, self.folder = admission.name, admission.folder
        self._admission, self._running = admission, running
        self._cache = Cache()
        self._found: dict[str, Path] = {}
        self._importing = threading.Lock()
        Job.model_rebuild()  # or pydantic builds it at its first use, which is unsafe for threads

    async def offers(self) -> tuple[Offers, Online]:
        def load() -> tuple[Offers, Online]:
            offers = self._admission.offers()
            return offers, offers.online or Online.model_validate({})

        file = self.folder / NODE_FILE
        return await self._cache.get(file, lambda: stamp_of(file), load, _LOOK_AGAIN_SECONDS)

    async def model(self, name: str) -> Model:
        folder = await self._cache.get(
            ("name", name), lambda: self._trend(name), lambda: self._find(name), _LOOK_AGAIN_SECONDS
        )
        return await self._cache.get(folder, lambda: stamps_in(folder), lambda: self._open(folder))

    async def lookup(self, model: Model, dataset: str, offer: Offer) -> Lookup:
        part: Part = model.part
        key = model.seal, dataset
        return await self.from_data(key, offer, lambda: Lookup.of(part.read(dataset, offer)))

    def note_use(self, model: Model, dataset: str, asker: str) -> None:
        """Before any row is used. It raises if the audit log cannot be written."""
        self._admission.audit.note_online(dataset, model.manifest.name, asker)

    async def from_data[Value](
        self, key: tuple[str, str], offer: Offer, load: Callable[[], Value]
    ) -> Value:
        def stamp() -> object:
            return offer, offer.path and stamp_of(offer.path)

        # A database can change while its file, if it has one, does not.
        is_file = offer.path and not offer.query
        seconds = math.inf if is_file else (await self.offers())[1].refresh_seconds
        return await self._cache.get(key, stamp, load, seconds)

    def drop_unused(self) -> None:
        self._cache.drop_unused()

    def _trend(self, name: str) -> object:
        """It changes when a job ends, and when the model in use is retired."""
        manifest = stamp_of(self._found[name] / MANIFEST) if name in self._found else None
        return self._running(), stamp_of(self.folder / "results"), manifest

    def _find(self, name: str) -> Path:
        try:
            folder = find_model(self.folder, name)
        except FedloomError as error:
            status = HTTPStatus.SERVICE_UNAVAILABLE if error.detail else HTTPStatus.NOT_FOUND
            raise Refusal.of(error, status) from None
        # A training may still fail after it has written this party's part.
        if folder.name not in self._running() or name not in self._found:
            self._found[name] = folder
        return self._found[name]

    def _open(self, folder: Path) -> Model:
        try:
            manifest = Manifest.of_usable(folder)
        except FedloomError as error:
            status = HTTPStatus.GONE if Manifest.load(folder).retired else HTTPStatus.CONFLICT
            raise Refusal.of(error, status) from None
        with self._importing:
            return Model(manifest, manifest.seal, online_part(folder, manifest))
