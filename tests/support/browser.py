"""A real browser: the Chromium on PATH, driven by playwright. Import `browser` to use it."""

import shutil
from contextlib import contextmanager
from dataclasses import dataclass, field

import pytest

_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]


@dataclass
class Tab:
    """A page, with all that it has asked for and complained of."""

    page: object
    requests: list = field(default_factory=list)
    complaints: list = field(default_factory=list)


@pytest.fixture(scope="module")
def browser():
    """Not for a whole session: playwright runs a loop in this thread, and `asyncio.run` cannot."""
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs chromium; .ci/install-browser installs it")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=chromium, args=_QUIET)
        yield launched
        launched.close()


@contextmanager
def visiting(browser, url, **settings):
    with browser.new_context(**settings) as context:
        tab = Tab(page := context.new_page())
        page.on("request", lambda request: tab.requests.append(request.url))
        page.on("console", lambda message: tab.complaints.append(message.text))
        page.on("pageerror", lambda error: tab.complaints.append(str(error)))
        page.on("dialog", lambda dialog: (tab.complaints.append(dialog.message), dialog.dismiss()))
        page.goto(url)
        yield tab
