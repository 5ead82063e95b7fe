from types import SimpleNamespace

import pytest

from fedloom_core.spec.online import Online
from fedloom_protos.v1.node_pb2 import Progress
from fedloom_server.console import access
from fedloom_server.console.jobs import loss_curve


def test_a_round_that_is_done_again_keeps_one_point():
    turns = [(1, 0.9), (2, 0.8), (2, 0.7), (4, 0.0)]
    steps = [Progress(text=f"round {number}: loss", loss=loss) for number, loss in turns]
    chart = loss_curve([Progress(text="matching ids"), *steps])
    assert (chart.x.label, chart.curves[0].x) == ("Round", [1, 2, 4])
    assert chart.curves[0].y == [0.9, 0.7, 0.0]
    assert loss_curve([Progress(text="pass 1")]) is None


def test_a_session_ends_after_twelve_hours(monkeypatch):
    door = access.Access("bank", b"token", Online.parse({}, ""))
    request = SimpleNamespace(headers={}, cookies={})
    jar = SimpleNamespace(set_cookie=lambda name, key, **_: request.cookies.update({name: key}))
    door.sign_in(request, jar)
    later = door.session_of(request).began + 12 * 3600
    monkeypatch.setattr(access, "time", SimpleNamespace(time=lambda: later))
    assert door.session_of(request) is None


@pytest.mark.parametrize(
    ("console", "serves"), [({}, False), ({"console": True}, True), ({"console": False}, False)]
)
def test_a_host_opens_a_port_only_for_a_console_that_it_asks_for(console, serves):
    assert Online.parse({"hosting": {}} | console, "").serves is serves
