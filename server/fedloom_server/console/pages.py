"""A page as a response. Its text is escaped, and the browser may run only the console's script."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache
from http import HTTPStatus
from importlib.resources import files

from jinja2 import ChoiceLoader, Environment, PackageLoader
from markupsafe import Markup
from starlette.responses import HTMLResponse

from fedloom_core.report import pages as reports
from fedloom_core.report.exhibits import Cell, Exhibit, Section
from fedloom_server.console.access import ROOT, TOKEN_FILE

HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # with none at all, a form's Origin would be `null`
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}
TABS = ("jobs", "approvals", "models", "datasets", "members")
# With these, a partner's text could hide or reverse the words beside it.
_UNSEEN = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


@dataclass(frozen=True)
class Page:
    title: str
    sections: Sequence[Section] = ()
    subtitle: str = ""
    particulars: Mapping[str, Cell] = field(default_factory=dict)
    alerts: Sequence[Exhibit] = ()
    is_live: bool = False  # it is fetched again every few seconds
    template: str = "page.html"
    more: Mapping[str, object] = field(default_factory=dict)  # for a template of its own
    status: HTTPStatus = HTTPStatus.OK


@dataclass(frozen=True)
class Frame:
    """What surrounds a page, for an owner who has signed in."""

    tab: str
    proof: str
    is_connected: bool
    approvals: int


def response(page: Page, party: str, frame: Frame | None) -> HTMLResponse:
    environment, policy = _setting()
    html = environment.get_template(page.template).render(
        page.more, page=page, party=party, frame=frame
    )
    return HTMLResponse(html, page.status, HEADERS | {"Content-Security-Policy": policy})


def moment(when: float | datetime) -> str:
    try:
        time = when if isinstance(when, datetime) else datetime.fromtimestamp(when, UTC)
    except ValueError, OverflowError, OSError:  # the coordinator's word
        return "unknown"
    return f"{time:%Y-%m-%d %H:%M} UTC"


@cache
def _setting() -> tuple[Environment, str]:
    shared, folder = reports.environment(), files(__package__) / "templates"
    own_style, script = ((folder / n).read_text("utf-8") for n in ("console.css", "live.js"))
    style = f"{shared.globals['stylesheet']}{own_style}"
    assert shared.loader
    made = shared.overlay(
        loader=ChoiceLoader([PackageLoader(__package__), shared.loader]), finalize=_visible
    )
    made.globals = shared.globals | {"stylesheet": Markup(style), "script": Markup(script)}
    made.globals |= {"root": ROOT, "tabs": TABS, "token_file": TOKEN_FILE}
    policy = (
        f"default-src 'none'; style-src {reports.hash_source(style)}; "
        f"script-src {reports.hash_source(script)}; connect-src 'self'; img-src data:; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    )
    return made, policy


def _visible(value: object) -> object:
    return type(value)(_UNSEEN.sub("\ufffd", value)) if isinstance(value, str) else value
