"""Who belongs to the federation now: the parties in its file whose keys are pinned."""

import asyncio
import logging
from pathlib import Path

from fedloom_coordinator.jobs import Jobs
from fedloom_core.errors import FedloomError
from fedloom_core.identity.credentials import Credentials
from fedloom_core.identity.expiry import warn_daily
from fedloom_core.spec.federation import FEDERATION_FILE, Federation

_LOOK_SECONDS = 0.5
log = logging.getLogger(__name__)


class Register:
    def __init__(self, folder: Path, jobs: Jobs) -> None:
        self._folder, self._jobs, self._credentials = folder, jobs, Credentials.load(folder)
        self.keys: dict[str, str] = {}  # fingerprints, by party
        self._seen: object = None
        self._complaint = ""
        self.refresh()

    async def keep_current(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(warn_daily(self._credentials))
            while True:
                await asyncio.sleep(_LOOK_SECONDS)
                self.refresh()

    def refresh(self) -> None:
        """A file with a mistake changes nothing for those who are connected."""
        try:
            self._read()
        except (FedloomError, OSError) as error:
            if str(error) != self._complaint:
                log.error("the members stay as they were: %s", error, extra={"private": True})
            self._complaint = str(error)
        else:
            self._complaint = ""

    def _read(self) -> None:
        status, pins = (self._folder / FEDERATION_FILE).stat(), self._credentials.pins()
        if (state := (status.st_ino, status.st_mtime_ns, pins)) == self._seen:
            return
        self._jobs.federation = federation = Federation.load(self._folder)
        keys = {name: pins[name] for name in federation.parties if name in pins}
        gone = [name for name, key in self.keys.items() if keys.get(name) != key]
        self.keys, self._seen = keys, state
        for name in gone:
            log.warning("%s was removed, or its key replaced", name)
            self._jobs.expel(name)
            why = "it was removed from the federation; ask the coordinator's operator"
            self._jobs.membership.dismiss(name, why)
