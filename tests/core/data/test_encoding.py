import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from fedloom_core.data import encoding as encoding_module
from fedloom_core.data.encoding import Encoding, fit_encoding


def fit(table, **settings):
    return fit_encoding(table, table.names, **settings)


def test_it_equals_scikit_learn_and_survives_json(table_of):
    rng = np.random.default_rng(0)
    x = rng.normal([40, 1e6, 1e30], [10, 1, 1e29], (200, 3))
    x[rng.random(x.shape) < 0.1] = np.nan
    plan = rng.choice(["basic", "gold", ""], (200, 1))
    table = table_of(age=x[:, 0], pay=x[:, 1], huge=x[:, 2], plan=plan[:, 0])
    encoding, notes = fit(table.take(np.arange(150)))

    imputed = SimpleImputer().fit(x[:150]).transform(x)
    joined = np.hstack([imputed, OneHotEncoder(sparse_output=False).fit_transform(plan)])
    expected = StandardScaler().fit(joined[:150]).transform(joined)
    assert_allclose(encoding.encode(table), expected, atol=1e-8)
    assert encoding.feature_names[2:] == ["huge", "plan=(blank)", "plan=basic", "plan=gold"]
    assert encoding.sources == ["age", "pay", "huge", "plan", "plan", "plan"]
    assert (encoding.width, notes) == (6, [])
    assert Encoding.model_validate_json(encoding.model_dump_json()) == encoding


@pytest.mark.parametrize(("offset", "unit"), [(0, 1e-200), (0, 1e99), (1.7e12, 1)])
def test_extreme_scales_standardise_alike(table_of, offset, unit):
    table = table_of(x=offset + unit * np.array([1, 3, 1, 3]))
    assert_allclose(fit(table)[0].encode(table)[:, 0], [-1, 1, -1, 1])


def test_limits_clip_at_training_and_at_scoring(table_of):
    encoding, _ = fit(table_of(x=[0, 100]), limits={"X": (-np.inf, 2)})
    stored = Encoding.model_validate_json(encoding.model_dump_json())
    assert stored.encode(table_of(x=[1e50, -1, ""]))[:, 0].tolist() == [1, -2, 0]


@pytest.mark.parametrize(
    ("cells", "why"),
    [
        ([""] * 40, "empty"),
        ([0.3, 0.1 + 0.2, "", 0.3] * 10, "constant"),
        (["Gold", "GOLD", "ｇｏｌｄ"] * 10, "constant"),
        ([f"name {i}" for i in range(40)], "every row"),
        (["a"] * 39 + ["b"], "too few"),
    ],
)
def test_a_useless_column_is_left_out_with_a_note(table_of, cells, why):
    table = table_of(x=cells)
    encoding, [note] = fit(table)
    assert encoding.encode(table).shape == (len(cells), 0)
    assert "`x`" in note and why in note


def test_a_copy_is_kept_and_noted(table_of):
    encoding, notes = fit(
        table_of(a=[1, 2] * 10, b=[1, 2] * 10, c=["x", "y"] * 10, d=["x", "y"] * 10)
    )
    assert encoding.width == 6
    assert "`b` is a copy of `a`" in notes[0] and "`d` is a copy of `c`" in notes[1]


def test_rare_categories_fold_together_and_new_ones_join_them(table_of):
    encoding, [note] = fit(table_of(x=["a"] * 20 + ["b", "c"] * 5))
    assert encoding.feature_names == ["x=a", "x=(other)"] and "folded together" in note
    a, *others = encoding.encode(table_of(x=["A", "b", "c", "new", ""])).tolist()
    assert others == [others[0]] * 4 and a != others[0]


def test_too_few_rare_rows_hide_in_the_commonest_and_new_ones_are_average(table_of):
    encoding, [note] = fit(table_of(x=["a"] * 10 + ["b"] * 20 + ["c"]))
    b, c, new = encoding.encode(table_of(x=["b", "c", "new"])).tolist()
    assert b == c and new == [0, 0] and "commonest" in note


def test_scoring_follows_the_training_rules(table_of, refusal):
    table = table_of(age=[20, 40] * 10, size=["1", "large"] * 10)
    encoding, _ = fit(table)
    scored = encoding.encode(table_of(SIZE=["1"], extra=["junk"], Age=[20]))
    assert_array_equal(scored, encoding.encode(table)[:1])
    assert encoding.encode(table.take(np.arange(0))).shape == (0, 3)
    assert "`size`" in refusal(encoding.encode, table_of(age=[20])).message
    assert "`age`" in refusal(encoding.encode, table_of(age=["old"], size=["1"])).message
    error = refusal(encoding.encode, table_of(age=[20, 1e30], size=["1", "1"]))
    assert "`age`" in error.message and "line 3" in error.detail


def test_categories_and_width_are_limited(table_of, refusal, monkeypatch):
    table = table_of(x=[f"c{i}" for i in range(1001)] * 2)
    assert "`x` has over 1,000" in refusal(fit, table, min_category_rows=1).message
    monkeypatch.setattr(encoding_module, "MAX_WIDTH", 1)
    assert "exclude" in refusal(fit, table_of(x=[1, 2], y=[2, 1])).message
