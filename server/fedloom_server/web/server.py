"""Listening for HTTP in the daemon's own loop, with the token before any set of routes."""

import asyncio
import contextlib
import logging
import socket
from collections.abc import AsyncIterator, Collection, Iterator, Sequence
from http import HTTPStatus
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute

from fedloom_core.errors import FedloomError
from fedloom_core.link.circle import Refusal
from fedloom_core.spec.federation import is_loopback, split_address
from fedloom_core.spec.offer import NODE_FILE
from fedloom_core.spec.online import Online
from fedloom_server.web.errors import error_response
from fedloom_server.web.token import TOKEN_FILE, TokenCheck, token_in

_LAST_REQUESTS_SECONDS = 2
log = logging.getLogger(__name__)


class _Server(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # they are the daemon's


@contextlib.asynccontextmanager
async def serving(
    party: str, folder: Path, settings: Online, routes: Sequence[BaseRoute], public: Collection[str]
) -> AsyncIterator[None]:
    def no_such_route(request: Request, error: Exception) -> Response:
        assert isinstance(error, HTTPException)
        refusal = Refusal(HTTPStatus(error.status_code), f"{error.detail.lower()}; see /docs")
        response = error_response(refusal, party)
        response.headers.update(error.headers or {})
        return response

    app = Starlette(routes=routes, exception_handlers={HTTPException: no_such_route})
    token = token_in(folder / TOKEN_FILE)
    config = _config(TokenCheck(app, token, public, party), folder, settings)
    server, listener = _Server(config), _listen(settings.address)
    url = settings.url
    log.info("%s serves %s/docs, with the token in %s", party, url, folder / TOKEN_FILE)
    if not (settings.key or is_loopback(settings.address)):
        log.warning("%s is not encrypted; set `certificate` and `key` under [online]", url)
    running = asyncio.create_task(server.serve([listener]))
    try:
        yield
    finally:
        server.should_exit = True
        await running


def _config(app: TokenCheck, folder: Path, settings: Online) -> uvicorn.Config:
    config = uvicorn.Config(
        app,
        ws="none",
        lifespan="off",
        log_config=None,
        log_level=logging.WARNING,
        access_log=False,  # a mistaken path or query could hold an id
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=_LAST_REQUESTS_SECONDS,
        ssl_certfile=settings.certificate and folder / settings.certificate.expanduser(),
        ssl_keyfile=settings.key and folder / settings.key.expanduser(),
    )
    try:
        config.load()
    except OSError as error:
        raise FedloomError(
            f"cannot use the `certificate` and `key` under [online] in {NODE_FILE}: "
            f"{error.strerror}; name two PEM files that belong together"
        ) from error
    return config


def _listen(address: str) -> socket.socket:
    host, port = split_address(address)
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise FedloomError(
            f"cannot listen on {address}: {str(error.strerror).partition(' (while')[0]}; free that "
            f"port, or give another with --http, or as `address` under [online] in {NODE_FILE}"
        ) from error
    # Connections inherit it. Without it, a response's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
