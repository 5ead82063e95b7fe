"""Online scoring and the list of datasets, through one federation of real daemons."""

import re
import shutil
import stat
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest

import fedloom
from fedloom.partners import Dataset, datasets
from fedloom_core.store import audit
from fedloom_core.store.models import Manifest
from support.deployment import Deployment
from support.network import free_address
from support.online import Service, install
from support.tables import made_up, read

LEAVE = ["online-scoring"]
ID = "person-00007"


class World:
    """`risk` has two hosts, and three classes are `grade`'s, which has only telco."""

    def __init__(self, federation, folder):
        self.federation, self.address = federation, free_address()
        self.risk = made_up(folder / "risk", widths=(2, 3, 2))
        self.risk.change("bank", region=["north", "south", "east", None] * 100)
        self.grade = made_up(folder / "grade", classes=3, seed=1)
        self.job = self.train("risk", self.risk)
        self.train("grade", self.grade)
        self.files, self.expected = self.risk.write(), self.risk.scores().sort("id")
        self.reset()

    def train(self, name, case, **options):
        case.folder.mkdir(exist_ok=True)
        fedloom.run(case.job(**options) | {"name": name}, case.out, in_process=True)
        return install(case.out, self.federation.folders)

    def reset(self):
        self.guest()
        self.host("telco")
        self.host("shop")

    def guest(self, leave=LEAVE, **offer):
        models = {"risk": {"data": "own", "leave": leave}, "grade": {"leave": LEAVE}}
        online = {"address": self.address, "models": models, "console": False}
        self.federation.offer("bank", online, own={"path": self.files["bank"]} | offer)

    def host(self, name, terms=(), **offer):
        hosting = {"risk": {"data": "own", **dict(terms)}, "grade": {"data": "other"}}
        own = {"path": self.files[name], "leave": LEAVE} | offer
        other = {"path": self.grade.folder / "telco.csv", "leave": LEAVE, "members": ["bank"]}
        self.federation.offer(name, {"hosting": hosting}, own=own, other=other)

    def part(self, party):
        return self.federation.folders[party] / "results" / self.job

    def assert_scores(self, service):
        reply = service.settled("risk", id=ID)
        assert reply.status == 200, reply.text
        assert reply["score"] == pytest.approx(self.expected["score"][7], abs=1e-6)


def rows_of(table):
    return [{"id": row.pop("id"), "values": row} for row in table.drop("y").to_dicts()]


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with Deployment(tmp_path_factory.mktemp("online"), ["bank", "telco", "shop"]) as federation:
        world = World(federation, tmp_path_factory.mktemp("cases"))
        federation.start()
        token = (federation.folders["bank"] / "http.token").read_text().strip()
        world.assert_scores(service := Service(world.address, token))
        yield world, service


@pytest.fixture
def world(running):
    yield running[0]
    running[0].reset()
    running[0].assert_scores(running[1])


@pytest.fixture
def service(running):
    return running[1]


def test_an_id_has_one_score_from_training_predict_and_online(world, service, tmp_path):
    rows, expected = rows_of(world.risk.tables["bank"]), world.expected["score"]
    fedloom.predict(world.risk.out, data=world.files, out=tmp_path / "s.csv", in_process=True)
    mixed = [row if at % 2 else {"id": row["id"]} for at, row in enumerate(rows)]
    for scores in (
        read(tmp_path / "s.csv")["score"],
        service.score("risk", rows=rows).column(),
        service.score(world.job, rows=mixed).column(),
        [service.score("risk", **row)["score"] for row in rows[:8]],
    ):
        np.testing.assert_allclose(scores, expected[: len(scores)], rtol=0, atol=1e-6)


def test_each_class_has_its_score(world, service):
    reply = service.settled("grade", rows=rows_of(world.grade.tables["bank"]))
    for column in world.grade.scores().sort("id").select("^score_.*$"):
        np.testing.assert_allclose(reply.column(column.name), column, rtol=0, atol=1e-6)
    assert "score_2" in reply["rows"][0]
    assert "[online.models.grade]" in service.score("grade", id=ID)["error"]


def test_counts_with_an_exposure_dates_and_an_id_of_two_columns(world, service, tmp_path):
    case, ids = made_up(tmp_path, "poisson"), ["id", "branch"]
    days = [f"{1 + row % 28:02d}/{1 + row % 11:02d}/2024" for row in range(400)]
    case.change("bank", branch=[7] * 400, years=np.linspace(1, 2, 400), joined=days)
    case.change("telco", branch=[7] * 400)
    job = case.job() | {"name": "grade"}
    job["parties"] = {name: party | {"id": ids} for name, party in job["parties"].items()}
    job["parties"]["bank"]["exposure"] = "years"
    fedloom.run(job, case.out, in_process=True)
    case.tables["telco"].write_parquet(file := tmp_path / "telco.parquet")
    trained = install(case.out, world.federation.folders)
    own = {"path": file, "leave": LEAVE, "id": ids}
    world.federation.offer("telco", {"hosting": {trained: {"data": "own"}}}, own=own)
    rows = [row | {"id": [row["id"], 7]} for row in rows_of(case.tables["bank"])]
    expected = case.scores().sort("id")["score"]
    reply = service.settled("grade", rows=rows)
    np.testing.assert_allclose(reply.column(), expected, rtol=0, atol=1e-6)
    assert rows[11]["values"]["joined"] == "12/01/2024"  # alone, it could be the first of December
    assert service.score("grade", **rows[11])["score"] == pytest.approx(expected[11], abs=1e-6)
    shutil.rmtree(world.part("bank").with_name(trained))


def test_bad_requests_spoil_none_that_arrive_with_them(world, service):
    rows = rows_of(world.risk.tables["bank"])[:60]
    for row in rows[::5]:
        row["values"]["x0"] = 1e200
    for row in rows[1::5]:
        row["values"] = {f" {k.upper()}": v and str(v) for k, v in row["values"].items()}
    with ThreadPoolExecutor(20) as pool:
        replies = list(pool.map(lambda row: service.settled("risk", **row), rows))
    for at, (reply, expected) in enumerate(zip(replies, world.expected["score"], strict=False)):
        if at % 5:
            assert reply["score"] == pytest.approx(expected, abs=1e-6)
        else:
            assert reply.status == 422 and "column `x0`" in reply["error"]


def test_a_changed_file_and_the_ids_that_it_lacks(world, service, tmp_path):
    world.risk.tables["shop"].write_csv(file := tmp_path / "shop.csv")
    world.host("shop", path=file)
    world.assert_scores(service)
    world.risk.tables["shop"].filter(pl.col("id") != ID).write_csv(file)
    rows = [{"id": ID}, {"id": "person-00008"}, {"id": "nobody"}]
    plain, kept = service.settled("risk", rows=rows), pytest.approx(world.expected["score"][8])
    assert plain.column() == [None, kept, None]
    assert re.fullmatch(r"(telco or shop|shop or telco) lacks this id", plain.column("note")[0])
    assert plain.column("note")[1:] == [None, "bank lacks this id"]

    data, out = world.files | {"shop": file}, tmp_path / "scores.csv"
    fedloom.predict(world.risk.out, data=data, out=out, fallback=True, in_process=True)
    own = service.score("risk", rows=rows, fallback=True)
    assert own.column() == [pytest.approx(read(out)["score"][7], abs=1e-6), kept, None]
    assert own.column("fallback") == [True, False, False]

    world.risk.tables["shop"].drop("x1").write_csv(file)
    broken = service.score("risk", id=ID)
    assert (broken.status, broken["party"]) == (503, "shop") and str(file) not in broken.text


@pytest.mark.parametrize(
    ("change", "party", "line"),
    [
        (lambda w: w.guest(leave=[]), "bank", '["online-scoring"] under [online.models.risk]'),
        (lambda w: w.host("shop", leave=[]), "shop", '["online-scoring"] under [data.own]'),
        (lambda w: w.host("shop", members=["bank"]), "shop", '["telco"] to `members`'),
        (lambda w: w.host("shop", algorithms=["psi"]), "shop", '["logistic"] to `algorithms`'),
        (lambda w: w.guest(algorithms=[]), "bank", '["logistic"] to `algorithms`'),
        (lambda w: w.federation.offer("shop"), "shop", "under [online.hosting.risk]"),
    ],
)
def test_a_refusal_names_the_line_that_would_allow_it(world, service, change, party, line):
    change(world)
    reply = service.score("risk", id=ID)
    assert (reply.status, reply["party"]) == (403, party) and line in reply["error"]


def test_each_use_of_a_dataset_is_in_its_owners_audit_log(world):
    for name in ("bank", "telco", "shop"):
        first = next(audit.verified(world.federation.folders[name]))
        assert (first.event, first.by, first.datasets) == ("online", "bank", ["own"])
        assert "risk" in first.detail


@pytest.mark.parametrize("party", ["bank", "shop"])
def test_a_use_that_cannot_be_logged_is_refused(world, service, party):
    fresh = {"path": world.files[party], "leave": LEAVE}  # under a name that has no entry yet
    terms = {"models": {"risk": {"data": "fresh", "leave": LEAVE}}}
    terms = terms if party == "bank" else {"hosting": {"risk": {"data": "fresh"}}}
    log = world.federation.folders[party] / audit.FILE
    kept = log.rename(log.with_suffix(".kept"))
    log.mkdir()
    world.federation.offer(party, terms, fresh=fresh)
    while "loading" in (reply := service.score("risk", id=ID)).text:
        pass
    log.rmdir()
    kept.rename(log)
    assert (reply.status, reply["party"]) == (503, party) and "check its disk" in reply["error"]
    world.assert_scores(service)
    assert list(audit.verified(log.parent))[-1].datasets == ["fresh"]


def test_retired_changed_and_mismatched_parts_never_score(world, service):
    manifest = Manifest.load(part := world.part("telco"))
    for changes, status in (
        ({"retired": datetime.now(UTC)}, 410),
        ({"parts": manifest.parts | {"bank": "0" * 64}}, 409),
        ({"salt": "another"}, 409),
    ):
        manifest.model_copy(update=changes).save(part)
        reply = service.settled("risk", id=ID)
        assert (reply.status, reply["party"]) == (status, "telco")
    manifest.save(part)


def test_the_newest_model_of_a_name_serves_until_it_is_retired(world, service, tmp_path):
    case = made_up(tmp_path, "linear", widths=(2, 3))
    job = world.train("risk", case)
    world.host("telco", path=tmp_path / "telco.csv")
    reply = service.settled("risk", rows=rows_of(case.tables["bank"]))
    assert reply["job"] == job
    np.testing.assert_allclose(reply.column(), case.scores().sort("id")["score"], rtol=0, atol=1e-6)
    part = world.part("bank").with_name(job)
    Manifest.load(part).model_copy(update={"retired": datetime.now(UTC)}).save(part)
    assert service.score(job, id=ID).status == 410


def test_a_frozen_or_dead_host_is_named_and_its_quota_outlasts_it(world, service):
    telco = world.federation.daemons["telco"]
    telco.suspend()
    frozen = service.score("risk", id=ID)
    telco.resume()
    assert (frozen.status, frozen["party"]) == (503, "telco")
    world.assert_scores(service)

    world.host("telco", {"quota": 0})
    refused = service.score("risk", id=ID)
    assert refused.status == 429 and "`quota` under [online.hosting.risk]" in refused["error"]
    assert 0 < int(refused.headers["Retry-After"]) <= 86400
    world.host("telco", {"quota": 1})  # which the question above has spent
    telco.kill()
    telco.wait()
    dead = service.score("risk", id=ID)
    assert (dead.status, dead["party"]) == (503, "telco")
    away = [d for d in datasets(node=world.federation.folders["bank"]) if d.party == "telco"]
    assert [d.name for d in away] == [""] and "not connected" in away[0].note
    world.federation.start("telco")
    assert service.settled("risk", id=ID).status == 429


def test_a_network_scores_with_no_host(world, service, tmp_path):
    table = world.risk.tables["bank"]
    for name, rows in (("bank", table[:200]), ("telco", table[200:])):
        rows.write_csv(tmp_path / f"{name}.csv")
    parties = {n: {"data": str(tmp_path / f"{n}.csv"), "label": "y"} for n in ("bank", "telco")}
    job = {"algorithm": "fedavg", "name": "net", "parties": parties, "options": {"rounds": 1}}
    fedloom.run(job, out := tmp_path / "out", in_process=True)
    install(out, world.federation.folders)
    fedloom.predict(out, data={"bank": world.files["bank"]}, out=tmp_path / "scores.csv")
    expected, rows = read(tmp_path / "scores.csv")["score"], rows_of(table)
    reply = service.settled("net", rows=rows)
    np.testing.assert_allclose(reply.column(), expected, rtol=0, atol=1e-6)
    alone = service.score("net", values=rows[3]["values"])
    assert alone["score"] == pytest.approx(expected[3], abs=1e-6)
    shutil.rmtree(world.part("bank").with_name(reply["job"]))
    assert service.score("net", rows=rows).status == 404


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        ("{", 400, "not valid JSON"),
        ('{"id": "a", "values": {"x0": NaN}}', 400, "not valid JSON"),
        ("[]", 422, "should be an object"),
        ('{"values": {}}', 422, "no `id`"),
        ('{"id": 1.5}', 422, "`id`: should be text"),
        ('{"id": " "}', 422, "blank id"),
        ('{"id": ["a", "b"]}', 422, "one value for each of `id`"),
        ('{"id": "a", "x0": 1}', 422, "columns go under `values`"),
        ('{"id": "a", "values": {"x0": 1}}', 422, "lacks the column `x1`"),
        ('{"id": "a", "values": {"x0": "much", "x1": 1, "region": 1}}', 422, "not a number"),
        ('{"id": "a", "values": {"x0": [1]}}', 422, "has a list"),
        ('{"rows": []}', 422, "`rows`"),
        pytest.param('{"rows": [' + "{}," * 1000 + "{}]}", 413, "1,000 rows", id="rows"),
        pytest.param(" " * (2**20 + 1), 413, "1 MiB", id="bytes"),
    ],
)
def test_a_bad_request_is_told_why(service, body, status, words):
    reply = service.request("POST", "/v1/models/risk/score", body)
    assert reply.status == status and words in reply["error"]


def test_only_the_description_needs_no_token(world, service):
    for token in ("", "wrong", service.token[:-1], "é"):
        assert service.request("POST", "/v1/models/risk/score", "{}", token).status == 401
    for path in ("/other", "/console/jobs"):  # which is switched off here
        assert service.request("GET", path, token="").status == 401
    assert service.request("GET", "/v1/models/risk/score").status == 405
    folders = world.federation.folders
    assert stat.S_IMODE((folders["bank"] / "http.token").stat().st_mode) == 0o600
    assert not (folders["telco"] / "http.token").exists()
    document, page = (service.request("GET", p, token="") for p in ("/openapi.json", "/docs"))
    assert list(document["paths"]) == ["/v1/models/{name}/score"]
    named = set(re.findall(r"#/components/schemas/(\w+)", document.text))
    assert named == set(document["components"]["schemas"])
    assert "fallback" in page.text and "//" not in page.text


def test_partners_list_only_what_they_offer_you(world, tmp_path):
    (file := tmp_path / "wide.csv").write_text("phone,age,plan,churned,secret\n1,30,a,0,x\n")
    (headless := tmp_path / "headless.csv").write_text("ann,north\nbob,south\n")
    fixed = {"path": file, "id": "phone", "labels": ["churned"]}
    world.federation.offer(
        "telco",
        some=fixed | {"features": ["age", "plan"]},
        private=fixed | {"members": ["shop"]},
        headless={"path": headless},
    )
    world.federation.offer("shop", rest=fixed)
    some, unread, rest = datasets(node=world.federation.folders["bank"])
    assert some == Dataset("telco", "some", ("phone",), ("churned",), ("age", "plan"), "")
    assert (unread.name, unread.columns) == ("headless", ()) and "`id`" in unread.note
    assert (rest.party, rest.columns) == ("shop", ("age", "plan", "secret"))
    assert "private" in [d.name for d in datasets(node=world.federation.folders["shop"])]


def test_no_log_holds_an_id_or_a_value(world, service):
    service.score("risk", id=ID, values={"x0": "a-secret", "x1": 1, "region": None})
    service.score("person-00007", id=ID)
    for name in world.federation.folders:
        assert not re.search("person-|a-secret|Traceback", world.federation.log(name))
