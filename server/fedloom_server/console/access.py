"""Who may use the console: a browser that has been given its token, and only on its own behalf.

Threat                        Defence
a scoring client              its token is another one
DNS rebinding                 the Host header must be a name of this node
another site's form           it lacks the session's proof, and its Origin is not ours
another site's frame, script  the Content-Security-Policy in `pages`
"""

import hmac
import ipaddress
import secrets
import time
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from starlette.requests import Request
from starlette.responses import Response

from fedloom_core.spec.federation import split_address
from fedloom_core.spec.online import Online

ROOT = "/console"
TOKEN_FILE = "console.token"
_SESSION_SECONDS = 12 * 3600
_MOST_SESSIONS = 100


@dataclass(frozen=True)
class Session:
    # Every form carries it. A browser sends the cookie unasked, but not this.
    proof: str = field(default_factory=secrets.token_urlsafe)
    began: float = field(default_factory=time.time)

    def is_proved_by(self, given: str) -> bool:
        return hmac.compare_digest(given.encode(), self.proof.encode())


class Access:
    """Sessions are kept in memory, so a restart, and with it a new token, ends them all."""

    def __init__(self, party: str, token: bytes, settings: Online) -> None:
        host, port = split_address(settings.address)
        self._token, self._is_encrypted = token, settings.key is not None
        self._names = {name.lower() for name in ("localhost", host, *settings.names)}
        self._cookie = f"fedloom-{party}-{port}"  # all the ports of a host share their cookies
        self._sessions: dict[str, Session] = {}

    def is_addressed_here(self, request: Request) -> bool:
        """A stranger's name can be pointed here, but has no certificate, and is not an address."""
        try:
            host = urlsplit(f"//{request.headers.get('host', '')}").hostname or ""
            return self._is_encrypted or host in self._names or bool(ipaddress.ip_address(host))
        except ValueError:
            return False

    def session_of(self, request: Request) -> Session | None:
        session = self._sessions.get(request.cookies.get(self._cookie, ""))
        return session if session and time.time() < session.began + _SESSION_SECONDS else None

    def is_token(self, given: str) -> bool:
        return hmac.compare_digest(given.strip().encode(), self._token)

    def sign_in(self, request: Request, response: Response) -> None:
        self._sessions[key := secrets.token_urlsafe()] = Session()
        if len(self._sessions) > _MOST_SESSIONS:
            del self._sessions[next(iter(self._sessions))]
        # The Origin also shows HTTPS that ends at a proxy.
        secure = self._is_encrypted or request.headers.get("origin", "").startswith("https:")
        response.set_cookie(
            self._cookie, key, path=ROOT, secure=secure, httponly=True, samesite="strict"
        )

    def sign_out(self, request: Request, response: Response) -> None:
        self._sessions.pop(request.cookies.get(self._cookie, ""), None)
        response.delete_cookie(self._cookie, path=ROOT)


def comes_from_own_page(request: Request) -> bool:
    """SameSite is not enough: to a browser, another port of this host is the same site."""
    origin = request.headers.get("origin", "")
    return origin.partition("://")[2] == request.headers.get("host")
