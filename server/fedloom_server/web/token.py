"""The bearer token. Whoever may read the node's folder may use its HTTP service."""

import hmac
import secrets
from collections.abc import Collection
from http import HTTPStatus
from pathlib import Path

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from fedloom_core.errors import FedloomError
from fedloom_core.link.circle import Refusal
from fedloom_core.store.files import write_private
from fedloom_server.web.errors import error_response

TOKEN_FILE = "http.token"
_SHORTEST = 20


def token_in(file: Path) -> bytes:
    try:
        if not file.exists():
            write_private(file, f"{secrets.token_urlsafe(32)}\n".encode())
        file.chmod(0o600)
        token = file.read_bytes().strip()
    except OSError as error:
        raise FedloomError(f"cannot use {file}: {error.strerror}; check its owner") from error
    if len(token) < _SHORTEST:
        raise FedloomError(f"the token in {file} is too short; delete the file to get a new one")
    return token


class TokenCheck:
    """It stands before every path but those that are `public`, so a new route is closed.

    A public path that ends in `/*` stands for all below it, which must have a check of their own.
    """

    def __init__(self, app: ASGIApp, token: bytes, public: Collection[str], party: str) -> None:
        self._app, self._token, self._public = app, token, public
        self._subtrees = tuple(path.removesuffix("*") for path in public if path.endswith("/*"))
        message = f"send the header `Authorization: Bearer TOKEN`, with the token in {TOKEN_FILE}"
        refusal = Refusal(HTTPStatus.UNAUTHORIZED, f"{message} in the node's folder")
        self._refusal = error_response(refusal, party)
        self._refusal.headers["WWW-Authenticate"] = "Bearer"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope["path"]
        allowed = path in self._public or path.startswith(self._subtrees) or self._is_owner(scope)
        await (self._app if allowed else self._refusal)(scope, receive, send)

    def _is_owner(self, scope: Scope) -> bool:
        scheme, _, given = Headers(scope=scope).get("authorization", "").partition(" ")
        is_right = hmac.compare_digest(given.strip().encode("latin-1"), self._token)
        return is_right and scheme.lower() == "bearer"
