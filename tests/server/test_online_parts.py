"""Quotas, settings, and who may ask a host."""

import asyncio
from types import SimpleNamespace

import pytest

from fedloom_core.errors import FedloomError
from fedloom_core.link.answering import Enquiry
from fedloom_core.link.circle import Refusal
from fedloom_core.spec.online import Hosted, Online
from fedloom_protos.v1.letters_pb2 import Question, ScoreQuestion
from fedloom_server.online.hosting import Hosting
from fedloom_server.online.quota import Quotas


def test_a_quota_is_for_one_guest_and_period_and_a_refusal_spends_nothing(tmp_path):
    terms, quotas = Hosted(data="usage", quota=10, per="hour"), Quotas(tmp_path)
    quotas.spend("risk", "bank", 8, terms, now=3600)
    with pytest.raises(Refusal, match="2 are left") as refused:
        Quotas(tmp_path).spend("risk", "bank", 3, terms, now=7000)
    assert refused.value.retry_seconds == 200
    quotas.spend("risk", "bank", 2, terms, now=7000)
    quotas.spend("risk", "shop", 10, terms, now=7000)
    quotas.spend("risk", "bank", 10, terms, now=7200)


def test_the_service_is_on_loopback_and_a_mere_host_opens_no_port():
    assert Online.parse({}, "").serves and Online.parse({}, "").address.startswith("127.0.0.1:")
    assert not Online.parse({"hosting": {"risk": {"data": "usage"}}}, "").serves
    with pytest.raises(FedloomError, match="not HOST:PORT"):
        Online.parse({"address": "8000"}, "node.toml")


@pytest.mark.parametrize(
    ("asker", "asked", "words"),
    [("shop", ["shop", "telco"], "only the model's guest"), ("bank", ["telco"], "other parties")],
)
def test_only_the_guest_may_ask_and_only_all_the_hosts_at_once(tmp_path, asker, asked, words):
    async def model(_):
        return SimpleNamespace(
            seal="s", part=SimpleNamespace(guest="bank", hosts=["shop", "telco"])
        )

    hosting = Hosting(SimpleNamespace(name="telco", folder=tmp_path, model=model))
    question = Question(score=ScoreQuestion(job="20270101-000000-abcdef", seal="s", ids=["a"]))
    with pytest.raises(Refusal, match=words):
        asyncio.run(hosting.answer(Enquiry(question, asker, asked, {})))
