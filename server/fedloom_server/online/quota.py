"""How many ids each guest has asked about in the present period. It outlasts a restart."""

import math
import sqlite3
import time
from functools import cached_property
from http import HTTPStatus
from pathlib import Path

from fedloom_core.link.circle import Refusal
from fedloom_core.runtime.consent import place
from fedloom_core.spec.online import PERIOD_SECONDS, Hosted

_FILE = "quotas.sqlite"
_TABLE = """
    CREATE TABLE IF NOT EXISTS spent (
        model TEXT, guest TEXT, since INTEGER, ids INTEGER, PRIMARY KEY (model, guest))
"""


class Quotas:
    def __init__(self, folder: Path) -> None:
        self._file = folder / _FILE

    def spend(self, model: str, guest: str, ids: int, terms: Hosted, now: float = 0) -> None:
        """All of the ids, or none. Periods begin on the minute, the hour or the day, in UTC."""
        try:
            self._spend(model, guest, ids, terms, now or time.time())
        except (sqlite3.Error, OSError) as error:
            message = f"it cannot keep its count in {_FILE}; have its owner check its disk"
            raise Refusal(HTTPStatus.SERVICE_UNAVAILABLE, message) from error

    def _spend(self, model: str, guest: str, ids: int, terms: Hosted, now: float) -> None:
        period = PERIOD_SECONDS[terms.per]
        since = int(now // period * period)
        query = "SELECT ids FROM spent WHERE model = ? AND guest = ? AND since >= ?"
        (spent,) = self._database.execute(query, (model, guest, since)).fetchone() or (0,)
        if spent + ids > terms.quota:
            raise Refusal(
                HTTPStatus.TOO_MANY_REQUESTS,
                f"its quota for `{model}` is {terms.quota:,} ids per {terms.per}, and "
                f"{max(terms.quota - spent, 0):,} are left. Wait, or have its owner raise `quota` "
                f"{place(model, 'online.hosting')}",
                retry_seconds=math.ceil(since + period - now),
            )
        self._database.execute(
            "REPLACE INTO spent VALUES (?, ?, ?, ?)", (model, guest, since, spent + ids)
        )

    @cached_property
    def _database(self) -> sqlite3.Connection:
        self._file.touch(0o600)
        database = sqlite3.connect(self._file, isolation_level=None)
        # Each count reaches the system before its answer leaves, without waiting for the disk.
        database.executescript(f"PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; {_TABLE}")
        return database
