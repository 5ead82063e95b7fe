import json

import pytest

from fedloom.ownership import offer_of
from fedloom_core.runtime.offered import check_uses, for_scoring, read_offered
from fedloom_core.spec.job import Job, Party
from fedloom_core.spec.offer import Offer, Offers
from support.formats import save_csv, save_workbook


@pytest.mark.parametrize("setting", [{"columns": ["id", "age"]}, {"sheet": 2}])
def test_only_the_owner_names_columns_and_sheets(tmp_path, refusal, setting):
    rows = [["id", "age"], [1, 2]]
    path, party = save_workbook(tmp_path / "a", a=rows, b=rows), Party(data="d", **setting)
    assert "only the owner" in refusal(read_offered, party, Offer(path=path), False).message
    assert read_offered(party, Offer(path=path, **({"sheet": 1} | setting)), False).ids == ["1"]


def test_the_owners_settings_hold_whatever_the_job_says(tmp_path):
    save_csv(tmp_path / "rows", [[1, "1.250"]], delimiter=";")
    terms = 'path = "rows"\ncolumns = ["id", "pay"]\ndecimal = ","'
    (tmp_path / "node.toml").write_text(f"[data.d]\n{terms}")
    (tmp_path / "rows.toml").write_text(terms)
    party = Party(data="d", decimal=".", columns=["pay", "id"])
    for offer in (Offers.load(tmp_path, {}).data["d"], offer_of("rows.toml", tmp_path)):
        assert read_offered(party, offer, False).numbers("pay") == 1250


def test_an_id_of_several_columns_is_offered_only_whole(refusal):
    offer = Offer(id=["branch", "account"])
    check_uses(Party(data="d", id=["Account", "branch"]), offer)
    assert "`id`" in refusal(check_uses, Party(data="d", id=["branch"]), offer).message


def test_scoring_takes_a_workbooks_only_sheet(tmp_path):
    offer = Offer(path=save_workbook(tmp_path / "a", March=[["id"], [1]]))
    party = Party(data="d", sheet="January")
    assert read_offered(party, for_scoring(party, offer), True).ids == ["1"]


@pytest.mark.parametrize(
    "party", [{"data": "d", "query": "SELECT secret"}, {"data": "postgres://me:secret@db/x"}]
)
def test_no_job_is_sent_or_taken_with_a_query_or_a_url(refusal, party):
    job = {"algorithm": "psi", "parties": {"bank": {"data": "d"}, "telco": party}}
    for error in (refusal(Job.parse(job, "").to_json), refusal(Job.from_json, json.dumps(job))):
        assert "node.toml" in error.message and "secret" not in str(error)


@pytest.mark.parametrize(
    "terms", ['url = "mysql://me:secret@db/x"\nquery = "q"', 'path = "postgres://me:secret@db/x"']
)
def test_a_faulty_offer_does_not_show_its_password(tmp_path, refusal, terms):
    (tmp_path / "node.toml").write_text(f"[data.d]\n{terms}")
    error = refusal(Offers.load, tmp_path, {})
    assert "URL" in error.message and "secret" not in str(error)
