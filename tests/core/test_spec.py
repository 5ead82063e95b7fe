"""Job files and node.toml, as people type them."""

import pytest

from fedloom.inputs import load_job
from fedloom_core.errors import FedloomError
from fedloom_core.spec.offer import Offers

JOB = """algorithm = "logistic"
[parties.bank]
data = "loans.csv"
label = "y"
[parties.telco]
data = "usage.csv"
"""


@pytest.fixture
def load(tmp_path):
    def load(content):
        (tmp_path / "job.toml").write_bytes(
            content.encode() if isinstance(content, str) else content
        )
        return load_job(tmp_path / "job.toml")

    return load


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + JOB.replace("\n", "\r\n"),
        JOB.replace("algorithm", "Algorithm").replace("logistic", " Logistic"),
        JOB.replace("label", "LABEL"),
    ],
)
def test_spelling_and_line_ends_do_not_matter(load, text):
    assert load(text) == load(JOB)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            JOB.replace("label", "lable"),
            "parties.bank: there is no setting `lable`; did you mean `la",
        ),
        (JOB.replace('data = "usage.csv"', ""), "parties.telco.data: this setting is missing"),
        (JOB.replace('"y"', "“y”"), "not valid TOML.*line 4.*straight quotes"),
        (JOB.replace("telco", '"../telco"'), "cannot name a party"),
        (JOB.replace("telco", "coordinator"), "is reserved"),
        (JOB.replace("telco", "BANK"), "same name"),
        (JOB.partition("[parties.telco]")[0], "2 to 1000 parties"),
        (JOB.encode("utf-16"), "save it as UTF-8"),
        (JOB + "#" * 2**20, "over 1 MiB"),
        ("a = " + "[" * 5000, "not valid TOML"),
    ],
    ids=range(10),
)
def test_a_bad_job_file_gets_its_cause_and_cure(load, content, message):
    with pytest.raises(FedloomError, match=message):
        load(content)


def test_a_path_from_the_command_line_keeps_the_files_conditions(tmp_path):
    (tmp_path / "node.toml").write_text(
        '[data.loans]\nmembers = ["telco"]\n[data.cards]\npath = "cards.csv"\n[data.unused]\n'
    )
    offers = Offers.load(tmp_path, {"loans": tmp_path / "given.csv"}).data
    assert {name: (offer.path.name, offer.members) for name, offer in offers.items()} == {
        "loans": ("given.csv", ["telco"]),
        "cards": ("cards.csv", None),
    }
