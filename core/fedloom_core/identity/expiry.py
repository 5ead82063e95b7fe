"""Saying in good time that a certificate runs out."""

import asyncio
import logging
from datetime import UTC, datetime, timedelta

from fedloom_core.identity.credentials import Credentials

NOTICE = timedelta(days=60)
_DAY_SECONDS = 86400
log = logging.getLogger(__name__)


def how_to_renew(name: str) -> str:
    return (
        f"have the authority's holder run `fedloom renew DIR/authority {name}`, "
        f"then run `fedloom join DIR {name}.invitation` and restart the daemon"
    )


def expiry_warning(credentials: Credentials) -> str | None:
    left = credentials.expires - datetime.now(UTC)
    if left > NOTICE:
        return None
    name, verb = credentials.name, "expires" if left > timedelta() else "expired"
    return f"{name}'s certificate {verb} on {credentials.expires:%Y-%m-%d}; {how_to_renew(name)}"


async def warn_daily(credentials: Credentials) -> None:
    while True:
        if warning := expiry_warning(credentials):
            log.warning("%s", warning)
        await asyncio.sleep(_DAY_SECONDS)
