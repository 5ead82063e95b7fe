import math
import subprocess
import sys

import numpy as np
import pytest
from sklearn.metrics import confusion_matrix, precision_score, recall_score, top_k_accuracy_score

from fedloom_algorithms.blocks.performance import Trial, performance
from fedloom_core.report.exhibits import Axis, Caveat, Chart, Curve, Share
from fedloom_core.report.pages import render
from fedloom_core.report.plotting import plot
from fedloom_core.report.wording import spelt

pytestmark = pytest.mark.filterwarnings("error")


def drawn(truth, predicted, classes):
    section = performance(Trial(np.array(truth), {"Ours": np.array(predicted)}, classes, True))
    named = {getattr(shown, "title", "caveat"): shown for shown in section.exhibits}
    return named, render("fragment.html", shown=section.exhibits).partition("</style>")[2]


@pytest.mark.parametrize(
    "values",
    [[0, 0], [5.0], [-3, 7e11], [1e-9, 3e-9], [1e9, 1e9 + 3], [-1e299, 1e299], [0.25, 0.2500001]],
)
def test_any_range_gets_distinct_ticks_that_enclose_it(values):
    curve = Curve("c", range(len(values) + 3), [*values, None, math.nan, math.inf])
    p = plot(Chart("t", Axis("x", "whole"), Axis("y"), [curve]))
    assert len({label for _, label in p.y_ticks}) == len(p.y_ticks) >= 2
    assert len(p.lines[0].points) == len(values)
    assert all(p.left <= x <= p.right and p.top <= y <= p.bottom for x, y in p.lines[0].points)


def test_a_point_lies_level_with_the_tick_of_its_value():
    p = plot(Chart("t", Axis("x"), Axis("y", "share"), [Curve("c", [0, 4, 10], [0, 0.6, 1])]))
    x, y = p.lines[0].points[1]
    assert (dict(p.x_ticks)[x], dict(p.y_ticks)[y]) == ("4", "60%")


def test_numbers_keep_their_digits():
    cells = [1234567, 0.0001234567, -98765.4, 3e-9, Share(0.0004), math.nan]
    assert list(map(spelt, cells)) == [
        "1,234,567",
        "0.0001235",
        "−98,765",
        "3.000e−09",
        "0.04%",
        "–",
    ]


@pytest.mark.parametrize(
    ("truth", "predicted", "classes"),
    [
        ([1] * 5, [[0.2]] * 5, "ny"),
        ([0, 1] * 40, [[0.5]] * 80, "ny"),
        ([0], [[0.0]], "ny"),
        ([2, 2], [[1 / 3] * 3] * 2, "abc"),
        ([0.0] * 3, [[0.0]] * 3, ""),
        ([7.0], [[7.0]], ""),
    ],
)
def test_degenerate_rows_still_draw(truth, predicted, classes):
    named, page = drawn(truth, predicted, tuple(classes))
    assert "<polyline" in page and "nan" not in page and "inf" not in page
    assert ("ROC" in named) == (len(set(truth)) == 2)
    assert isinstance(named.get("caveat"), Caveat) == (len(truth) < 30)


def test_a_million_rows_make_a_small_page():
    rng = np.random.default_rng(0)
    score = rng.random((1_000_000, 1))
    assert len(drawn(rng.random(len(score)) < score[:, 0], score, ("n", "y"))[1]) < 25_000


def test_figures_by_class_are_those_of_scikit_learn():
    rng = np.random.default_rng(0)
    p = rng.dirichlet(np.ones(4), 500)
    truth, guess = (np.log(p) + rng.gumbel(size=p.shape)).argmax(axis=1), p.argmax(axis=1)
    named, _ = drawn(truth, p, tuple("abcd"))
    assert [[*row[1:]] for row in named["Confusion"].rows] == confusion_matrix(
        truth, guess
    ).tolist()
    for column, oracle in ((2, recall_score), (3, precision_score)):
        found = [row[column].value for row in named["By class"].rows]
        assert found == pytest.approx(oracle(truth, guess, average=None))
    expected = [top_k_accuracy_score(truth, p, k=k) for k in (1, 2, 3)]
    assert named["Top choices"].curves[0].y == pytest.approx([*expected, 1])


def test_daemons_and_the_command_line_start_without_the_report_libraries():
    modules = "fedloom.cli, fedloom.result, fedloom_server.daemon, fedloom_coordinator.daemon"
    code = f"import sys, {modules}; print({{'jinja2', 'numpy', 'polars'}} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
