import pytest

from fedloom.following import Account
from support.sites import made_up


def test_only_the_submitter_is_told_each_rounds_loss(tmp_path, monkeypatch):
    losses, add = {}, Account.add

    def overhear(account, party, event):
        if event.progress.HasField("loss"):
            losses.setdefault(party, []).append(event.progress.loss)
        add(account, party, event)

    monkeypatch.setattr(Account, "add", overhear)
    (sites := made_up(tmp_path)).run(rounds=2)
    assert losses == {"a": pytest.approx(sites.history()["train_loss"].to_list(), abs=1e-5)}
