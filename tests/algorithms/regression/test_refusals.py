"""Jobs that cannot work stop early, with the party, the cause and the cure."""

import numpy as np
import pytest

from fedloom.inputs import load_job
from fedloom_algorithms.registry import plan
from fedloom_core.errors import FedloomError
from fedloom_core.runtime.plan import Circumstances
from support.recording import recorded
from support.tables import made_up


def planned(algorithm, hosts=1, independent=True, **options):
    parties = {"bank": {"data": "a", "label": "y"}} | {f"h{k}": {"data": "b"} for k in range(hosts)}
    job = load_job({"algorithm": algorithm, "parties": parties, "options": options})
    return plan(job, Circumstances("bank", independent))


@pytest.mark.parametrize(
    ("algorithm", "independent", "protocol", "members"),
    [
        ("logistic", True, "exact", 3),
        ("logistic", False, "two-party", 2),
        ("linear", True, "exact", 2),
        ("linear", False, "exact", 2),
    ],
)
def test_the_default_protocol(algorithm, independent, protocol, members):
    chosen = planned(algorithm, independent=independent)
    assert (chosen.job.options["protocol"], len(chosen.roles)) == (protocol, members)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"algorithm": "poisson", "protocol": "coordinated"}, 'Poisson.*protocol = "exact"'),
        ({"hosts": 2, "protocol": "two-party"}, 'only one host.*protocol = "exact"'),
        ({"batch_size": 500}, 'no `batch_size`.*protocol = "coordinated"'),
        ({"independent": False, "protocol": "exact"}, 'independent.*protocol = "two-party"'),
        ({"independent": False, "protocol": "coordinated"}, 'protocol = "two-party"'),
        ({"independent": False, "hosts": 2}, 'one host with protocol = "two-party"'),
        ({"algorithm": "poisson", "independent": False}, 'algorithm = "linear"'),
        ({"protocol": "twoparty"}, "did you mean `two-party`"),
        ({"algorithm": "logistics"}, "did you mean `logistic`"),
        ({"l1": 1}, "use `l2`"),
        ({"class_weight": "balanced"}, "move the threshold"),
        ({"key_bits": 1024}, "key_bits: should be 2048"),
        ({"validation": 1}, "validation: should be less than 1"),
        ({"hosts": 33}, "at most 32 hosts"),
    ],
)
def test_an_unsupported_job_names_the_nearest_supported_one(settings, message):
    with pytest.raises(FedloomError, match=message):
        planned(**{"algorithm": "logistic"} | settings)


def test_a_repeated_id_stops_the_job_before_anything_is_sent(tmp_path):
    case = made_up(tmp_path)
    case.tables["telco"] = case.tables["telco"][[*range(400), 3]]
    with recorded() as recording, pytest.raises(FedloomError, match=r"^telco: ") as refusal:
        case.run()
    assert not recording
    assert "person-00003" in refusal.value.detail and "person" not in refusal.value.message


def test_no_shared_id_shows_each_owner_its_own_ids(tmp_path):
    case = made_up(tmp_path).change("telco", id=[f"{row}.0" for row in range(400)])
    with pytest.raises(FedloomError, match="no id is shared by bank and telco") as refusal:
        case.run()
    notes = " ".join(refusal.value.__notes__)
    assert "bank: No ids matched. Your ids look like `person-00000`" in notes and "`0.0`" in notes


@pytest.mark.parametrize(
    ("party", "columns", "options", "message"),
    [
        ("bank", {"y": [1] * 400}, {}, "^bank: the matched rows have only one class"),
        ("bank", {"y": np.arange(400) / 7}, {}, '^bank: .*algorithm = "linear"'),
        ("bank", {"y": np.arange(400) % 3}, {"protocol": "two-party"}, 'protocol = "exact"'),
        ("telco", {"x1": [np.inf, *range(399)]}, {"validation": 0}, "^telco: column `x1`"),
        ("bank", {}, {"protocol": "two-party", "learning_rate": 1e4}, "lower `learning_rate`"),
    ],
    ids=["one class", "amounts", "three classes", "infinity", "divergence"],
)
def test_data_that_cannot_be_fitted(tmp_path, party, columns, options, message):
    case = made_up(tmp_path).change(party, **columns)
    with pytest.raises(FedloomError, match=message):
        case.run(**options)
    assert not case.out.exists()


def test_a_wrong_column_suggests_the_right_one(tmp_path):
    case = made_up(tmp_path)
    case.guest_settings = {"exclude": ["x11"]}
    with pytest.raises(FedloomError, match=r"(?s)^bank: .*no column `x11`.*did you mean `x1`"):
        case.run()
