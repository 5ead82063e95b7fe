"""Joining with one's own key, pins, renewal and removal."""

import shutil

import pytest

import fedloom
from fedloom_core.errors import FedloomError
from fedloom_core.identity.credentials import Credentials
from fedloom_core.identity.expiry import expiry_warning
from fedloom_core.link.sealing import Handshake
from fedloom_core.spec.federation import Federation
from support.deployment import Deployment, command, still_running
from support.members import backdate
from support.network import JOB


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fedloom.init("hub", address="127.0.0.1:7400", parties=["bank", "shop"])
    return tmp_path


def enrol(folder, name="telco", replace=False, **settings):
    request = fedloom.join(folder, name=name).to_send
    invitation = fedloom.invite("hub/authority", request, replace=replace).to_send
    return fedloom.join(folder, invitation, **settings)


def meet(one, other):
    """As at the start of a job."""
    guest, host = Credentials.load(one), Credentials.load(other)
    Handshake(guest, JOB).accept(host.name, Handshake(host, JOB).hello())


def test_each_private_key_is_in_one_file_and_nothing_that_travels_holds_one(root):
    request = fedloom.join("telco", name="telco").to_send
    sent = request.read_text() + fedloom.invite("hub/authority", request).to_send.read_text()
    fedloom.join("telco", "telco.invitation")
    secret = [p for p in root.rglob("*") if p.is_file() and b"PRIVATE" in p.read_bytes()]
    assert "PRIVATE" not in sent
    assert len({path.read_bytes() for path in secret}) == len({p.parent for p in secret}) == 5
    assert len(secret) == 5 and all(path.stat().st_mode & 0o077 == 0 for path in secret)


def test_a_newcomer_and_its_partners_meet_only_once_they_have_confirmed_each_other(root):
    telco, bank = enrol("telco"), fedloom.members(node="hub/bank")[0]
    with pytest.raises(FedloomError, match=r"not pinned by bank.*`fedloom trust telco=FINGERPRINT"):
        meet(root / "hub/bank", root / "telco")
    with pytest.raises(FedloomError, match="bank's key is not pinned by telco"):
        meet(root / "telco", root / "hub/bank")
    fedloom.trust({"telco": telco.fingerprint.upper().replace("-", " ")}, node="hub/bank")
    fedloom.trust({"bank": bank.fingerprint}, node="telco")
    meet(root / "hub/bank", root / "telco")
    meet(root / "telco", root / "hub/bank")
    assert "telco" in Federation.load(root / "hub/bank").parties


def test_the_authority_cannot_replace_a_pinned_key_even_through_an_invitation(root):
    enrol("telco", trust_invitation=True)
    meet(root / "telco", root / "hub/shop")
    with pytest.raises(FedloomError, match=r"shop already has another key.*--replace"):
        enrol("impostor", "shop")
    enrol("impostor", "shop", replace=True)
    fedloom.join("telco", fedloom.renew("hub/authority", ["telco"])[0], trust_invitation=True)
    for partner in ("hub/bank", "telco"):
        with pytest.raises(FedloomError, match="shop's key is not the one that"):
            meet(root / partner, root / "impostor")


def test_a_renewal_ends_the_warning_and_keeps_pins_and_settings(root):
    bank = root / "hub/bank"
    backdate(root / "hub/authority", bank, days_left=59)
    assert "`fedloom renew DIR/authority bank`" in expiry_warning(Credentials.load(bank))
    (bank / "node.toml").write_text("# ours")
    Federation.load(bank).model_copy(update={"address": "localhost:1"}).save(bank)
    assert len(fedloom.renew("hub/authority")) == 3
    fedloom.join(bank, "bank.invitation")
    assert expiry_warning(Credentials.load(bank)) is None
    meet(root / "hub/shop", bank)
    meet(bank, root / "hub/shop")
    assert (bank / "node.toml").read_text() == "# ours"
    assert Federation.load(bank).address == "localhost:1"


def test_a_removed_member_is_not_renewed_or_met(root):
    assert len(fedloom.remove("shop", node="hub/authority")) == 2
    fedloom.remove("shop", node="hub/bank")
    assert [m.name for m in fedloom.members(node="hub/coordinator")] == ["coordinator", "bank"]
    with pytest.raises(FedloomError, match="shop has no certificate"):
        fedloom.renew("hub/authority", ["shop"])
    with pytest.raises(FedloomError, match="not pinned by bank"):
        meet(root / "hub/bank", root / "hub/shop")


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: fedloom.join("new"), "either --name"),
        (lambda: fedloom.join("new", name="../up"), "cannot name a party"),
        (lambda: fedloom.join("hub/bank", name="bank"), "a member's already"),
        (lambda: fedloom.join("hub/authority", name="bank"), "holds the authority's key"),
        (lambda: fedloom.join("hub/bank", "shop.invitation"), "is for shop"),
        (lambda: fedloom.join("new", "shop.invitation"), "holds no usable key"),
        (lambda: fedloom.join("hub/bank", "hub/bank/pins.toml"), "is not an invitation"),
        (lambda: fedloom.invite("hub/authority", "shop.invitation"), "is not a request"),
        (lambda: fedloom.invite("hub/bank", "shop.invitation"), "holds no authority"),
        (lambda: enrol("new", "Bank"), "same name"),
        (lambda: fedloom.trust({"telco": "3f2a"}, node="hub/bank"), "is not a fingerprint"),
        (lambda: fedloom.trust({"bank": "0" * 32}, node="hub/bank"), "bank's own folder"),
        (lambda: fedloom.remove("telco", node="hub/bank"), "no member `telco`"),
        (lambda: fedloom.remove("coordinator", node="hub/bank"), "needs its coordinator"),
    ],
)
def test_a_mistake_is_explained(root, mistake, message):
    fedloom.renew("hub/authority", ["shop"])
    with pytest.raises(FedloomError, match=message):
        mistake()


def test_a_damaged_file_of_pins_lets_no_one_in(root):
    (root / "hub/bank/pins.toml").write_text("format = 2")
    with pytest.raises(FedloomError, match=r"(?s)pins.toml cannot be read.*upgrade fedloom"):
        meet(root / "hub/bank", root / "hub/shop")


def test_a_party_joins_works_and_is_removed_while_the_daemons_run(tmp_path):
    def run(*words):
        done = command(*words, cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        return done.stdout

    (data := tmp_path / "ids.csv").write_text("id\n1\n2\n")
    job = {"algorithm": "psi", "parties": {"bank": {"data": data}, "telco": {"data": data}}}
    with Deployment(tmp_path / "hub", ["bank", "shop"]) as hub:
        authority = shutil.move(hub.root / "authority", tmp_path / "safe")
        bank, coordinator, telco = hub.folders["bank"], hub.folders["coordinator"], tmp_path / "t"
        backdate(authority, bank, days_left=10)
        hub.start("coordinator", "bank")
        assert "bank's certificate expires on" in hub.log("bank")

        key = run("join", telco, "--name", "telco").split()[3]
        assert key in run("invite", authority, telco / "telco.request")
        run("join", telco, "telco.invitation", "--trust-invitation")
        assert fedloom.doctor(telco)[-1].topic == "member"
        run("trust", f"telco={key}", "--as", coordinator)
        hub.folders["telco"] = telco
        job = hub.start("telco").job_for(job)

        with pytest.raises(FedloomError, match="telco's key is not pinned by bank"):
            fedloom.submit(job, node=bank)
        fedloom.trust({"telco": key}, node=bank)
        assert fedloom.submit(job, node=bank).rows == 2

        run("remove", "telco", "--as", coordinator)
        assert not still_running([hub.daemons["telco"]])
        assert "telco: it was removed from the federation" in hub.log("telco")
        with pytest.raises(FedloomError, match="telco: is not in this federation"):
            fedloom.submit(job, node=bank)
