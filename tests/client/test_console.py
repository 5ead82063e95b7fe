"""The console of real nodes, in a real browser and over plain HTTP."""

import http.client
import json
import re
import stat
from contextlib import contextmanager
from types import SimpleNamespace
from urllib.parse import urlencode

import pytest

from fedloom.node_client import NodeClient
from fedloom_core.spec.job import Job
from support.browser import browser, visiting  # noqa: F401
from support.deployment import Deployment
from support.network import free_address
from support.tables import made_up

HOSTILE = "<img src=x onerror=alert(1)></td><script>alert(2)</script>\u202e"
SHOWN = HOSTILE.replace("\u202e", "\ufffd")
PAGES = ("jobs", "approvals", "models", "datasets", "datasets/partners", "members", "pulse")


class Site:
    """One node's console, as a program sees it."""

    def __init__(self, folder):
        self.folder, self.address = folder, free_address()
        self.origin = f"http://{self.address}"

    def token(self, name="console"):
        return (self.folder / f"{name}.token").read_text().strip()

    def ask(self, path, form=None, **headers):
        connection = http.client.HTTPConnection(self.address, timeout=60)
        method, body = ("GET", None) if form is None else ("POST", urlencode(form))
        headers = {k: v for k, v in ({"Origin": self.origin} | headers).items() if v is not None}
        connection.request(method, path if path[0] == "/" else f"/console/{path}", body, headers)
        reply = connection.getresponse()
        reply.text = reply.read().decode()
        connection.close()
        return reply

    def cookie(self):
        return self.ask("sign-in", {"token": self.token()}).headers["Set-Cookie"].partition(";")[0]

    @contextmanager
    def opened(self, chromium, path):
        with visiting(chromium, f"{self.origin}/console/{path}") as tab:
            tab.page.set_default_timeout(90_000)
            tab.page.get_by_label("Token").fill(self.token())
            tab.page.get_by_role("button", name="Sign in").click()
            tab.page.locator("#tabs").wait_for()
            tab.complaints.clear()  # of the status of the page that asks for the token
            yield tab
            assert tab.complaints == []
            assert all(url.startswith(self.origin) for url in tab.requests)
            assert not any(self.token() in url for url in tab.requests)


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """telco approves each use of its data, and shop is a member whose node is not running."""
    case = made_up(tmp_path_factory.mktemp("case")).change("telco", **{HOSTILE: [1, 2] * 200})
    job = case.job() | {"name": "risk"}
    job["parties"]["telco"]["exclude"] = [HOSTILE]
    with Deployment(tmp_path_factory.mktemp("console"), ["bank", "telco", "shop"]) as federation:
        sites = {name: Site(federation.folders[name]) for name in case.tables}
        for name, site in sites.items():
            own = {
                "path": job["parties"][name]["data"],
                "ask": "always" * (name == "telco") or "leave",
            }
            federation.offer(name, {"address": site.address, "names": ["node.test"]}, own=own)
            job["parties"][name]["data"] = "own"
        federation.start("coordinator", "bank", "telco")
        yield SimpleNamespace(federation=federation, job=Job.parse(job, ""), **sites)


def waiting_job(world):
    with NodeClient.at(world.bank.folder) as bank, NodeClient.at(world.telco.folder) as telco:
        job_id = bank.submit(world.job).id
        next(event for event in bank.watch(job_id) if "approv" in event.progress.text)
        next(event for event in telco.watch(job_id) if "for you" in event.progress.text)
    return job_id


def decisions(site, job_id):
    entries = map(json.loads, (site.folder / "audit.jsonl").read_text().splitlines())
    events = [entry["event"] for entry in entries if entry["job"] == job_id]
    return [event for event in events if event in ("approved", "rejected")]


def test_an_owner_approves_while_the_submitter_watches_the_curve_grow(world, browser):  # noqa: F811
    with world.telco.opened(browser, "models") as telco:
        job_id = waiting_job(world)
        with world.bank.opened(browser, f"jobs/{job_id}") as bank:
            watched, page = bank.page, telco.page
            assert "telco" in watched.locator(".alerts").inner_text()
            assert not watched.locator("polyline").count()
            watched.evaluate("window.stayed = true")

            page.get_by_role("link", name="Approvals 1").click()
            card = page.locator(".request").inner_text()
            for words in ("bank asks", "logistic", "own", SHOWN, "this-job", "telco (you)"):
                assert words in card
            page.get_by_role("button", name="Approve").click()

            watched.get_by_role("link", name="Report").wait_for()
            assert watched.evaluate("window.stayed")
            assert watched.locator(".badge").inner_text() == "succeeded"
            assert len(watched.locator(".chart polyline").get_attribute("points").split()) > 2
            assert SHOWN in watched.locator("main").inner_text()

            watched.get_by_role("link", name="Models").click()
            watched.get_by_role("link", name="risk").click()
            watched.get_by_role("columnheader", name="AUC").wait_for()
            watched.get_by_role("link", name="Report").click()
            watched.get_by_role("img", name="ROC").wait_for()
            assert (
                watched.locator("h2").first.evaluate("h => getComputedStyle(h).marginTop") == "0px"
            )

        page.get_by_role("link", name="Report").wait_for()
        assert not page.locator("polyline").count()  # a host is never told the loss
        page.get_by_role("link", name="Datasets").click()
        page.get_by_role("cell", name="approved").wait_for()
    assert decisions(world.telco, job_id) == ["approved"]


def test_a_rejection_and_its_reason_reach_the_submitter_as_text(world, browser):  # noqa: F811
    job_id = waiting_job(world)
    with world.telco.opened(browser, "approvals") as tab:
        tab.page.get_by_label("Reason").fill(HOSTILE)
        tab.page.get_by_label("Reason").press("Enter")
        tab.page.locator(".badge.bad").wait_for()
    with world.bank.opened(browser, f"jobs/{job_id}") as tab:
        told = tab.page.locator(".caveat").inner_text()
        assert told.startswith("telco: its owner rejected the job: <img src=x onerror")
        assert not tab.page.locator("main img, main script").count()
        tab.page.get_by_role("button", name="Sign out").click()
        tab.page.get_by_label("Token").wait_for()
        tab.complaints.clear()
    assert decisions(world.telco, job_id) == ["rejected"]


def test_only_the_owners_own_form_decides(world):
    site, job_id, cookie = world.telco, waiting_job(world), world.telco.cookie()
    page, path = site.ask("approvals", Cookie=cookie).text, f"approvals/{job_id}"
    form = dict(re.findall(r'name="(proof|shown)" value="([^"]+)"', page)) | {"answer": "reject"}
    for status, changes, headers in (
        (403, {}, {"Cookie": None}),
        (403, {}, {"Cookie": None, "Authorization": f"Bearer {site.token('http')}"}),
        (403, {}, {"Cookie": site.cookie()}),  # another session's
        (403, {"proof": ""}, {}),
        (403, {"proof": "é"}, {}),
        (403, {}, {"Origin": None}),
        (403, {}, {"Origin": "null"}),
        (403, {}, {"Origin": world.bank.origin}),
        (421, {}, {"Origin": "http://rebound.test", "Host": "rebound.test"}),
        (409, {"shown": "an earlier request"}, {}),
        (400, {"answer": "perhaps"}, {}),
        (413, {"reason": "x" * 2**20}, {}),
    ):
        assert site.ask(path, form | changes, **{"Cookie": cookie} | headers).status == status
    assert site.ask(f"{path}?{urlencode(form)}", Cookie=cookie).status == 404
    assert decisions(site, job_id) == []
    assert [site.ask(path, form, Cookie=cookie).status for _ in range(2)] == [303, 409]
    assert decisions(site, job_id) == ["rejected"]


def test_each_token_opens_only_its_own_door(world):
    site = world.bank
    assert stat.S_IMODE((site.folder / "console.token").stat().st_mode) == 0o600
    for path in (*PAGES, "models/20270101-000000-000000/report", "other"):
        reply = site.ask(path, Authorization=f"Bearer {site.token('http')}")
        assert reply.status == 403 and "telco" not in reply.text
    for token in (site.token("http"), world.telco.token(), "", "é"):
        assert "Set-Cookie" not in site.ask("sign-in", {"token": token}).headers
    as_owner = {"Cookie": site.cookie(), "Authorization": f"Bearer {site.token()}"}
    assert site.ask("/v1/models/risk/score", {}, **as_owner).status == 401
    for name in ("bank", "telco"):
        log = world.federation.log(name)
        assert getattr(world, name).token() not in log and "Traceback" not in log


def test_a_session_stays_on_this_host_and_ends_at_sign_out(world):
    site = world.bank
    reply = site.ask("sign-in", {"token": site.token(), "next": "/elsewhere.test\r\nA: b"})
    assert reply.headers["Location"].startswith("/console/") and "A" not in reply.headers
    cookie, *flags = reply.headers["Set-Cookie"].lower().split("; ")
    assert {"httponly", "samesite=strict"} <= set(flags) and site.token().lower() not in cookie
    cookie = site.cookie()
    for host, status in (("localhost", 200), ("[::1]:1", 200), ("NODE.test", 200), ("x.test", 421)):
        reply = site.ask("jobs", Cookie=cookie, Host=host)
        assert (reply.status, "bank" in reply.text) == (status, status == 200)
        assert "frame-ancestors 'none'" in reply.headers["Content-Security-Policy"]
    proof = re.search(r'name="proof" value="([^"]+)"', site.ask("jobs", Cookie=cookie).text)[1]
    assert site.ask("sign-out", {"proof": proof}, Cookie=cookie).status == 303
    assert site.ask("jobs", Cookie=cookie).status == 403


def test_members_and_partners_datasets_are_asked_for_when_shown(world):
    cookie = world.bank.cookie()
    page = world.bank.ask("members", Cookie=cookie).text
    states = dict(re.findall(r'<td>(\w+)</td><td><span class="badge \w+">([\w ]+)<', page))
    expected = {"bank": "this node", "telco": "connected", "shop": "unreachable"}
    assert states == expected | {"coordinator": "connected"}
    page = world.bank.ask("datasets/partners", Cookie=cookie).text
    assert "&lt;img src=x" in page and "<img" not in page


def test_a_page_that_cannot_be_shown_says_why(world):
    site, cookie = world.bank, world.bank.cookie()
    for path in ("jobs/none", "models/none", "models/%2e%2e/report", "%3Cimg%3E"):
        reply = site.ask(path, Cookie=cookie)
        assert reply.status == 404 and "bank: " in reply.text
    settings = (file := site.folder / "node.toml").read_text()
    file.write_text(f'{settings}\n[data.db]\nurl = "postgresql://me:hush@db/x"\nquery = "select 1"')
    shown = site.ask("datasets", Cookie=cookie).text
    file.write_text("[data")
    broken = site.ask("datasets", Cookie=cookie)
    file.write_text(settings)
    assert "PostgreSQL" in shown and "hush" not in shown
    assert broken.status == 503 and "node.toml has a mistake" in broken.text
