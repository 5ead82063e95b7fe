import csv

import numpy as np

from fedloom_core.data.writer import write_csv


def written(folder, columns):
    write_csv(folder / "out.csv", columns)
    with (folder / "out.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def test_floats_read_back_exactly(tmp_path):
    values = np.random.default_rng(0).normal(size=600) * 10.0 ** np.arange(-300, 300)
    assert [float(x) for [x] in written(tmp_path, {"x": values})[1:]] == values.tolist()


def test_text_is_kept_and_missing_values_are_empty(tmp_path):
    columns = {"id": ["007", 'é, "a"\nb', None], "x": np.array([np.nan, 1, -2])}
    rows = [["id", "x"], ["007", ""], ['é, "a"\nb', "1.0"], ["", "-2.0"]]
    assert written(tmp_path, columns) == rows
    assert written(tmp_path, {"id": [], "x": np.empty(0)}) == [["id", "x"]]


def test_no_header_or_cell_is_a_formula(tmp_path):
    formulas = ["=1+1", "+A1", "-1+1", "@SUM(A1)", "\tx", "\rx", " =1", "-1\n=1"]
    harmless = ["-1.5", "+4", "-1e-3", "a=b"]
    cells = [cell for [cell] in written(tmp_path, {"=x": formulas + harmless})]
    assert cells == ["'" + cell for cell in ["=x", *formulas]] + harmless
    assert written(tmp_path, {"x": np.array([-np.inf, -1])})[1:] == [["'-inf"], ["-1.0"]]


def test_a_missing_folder_is_a_plain_error(tmp_path, refusal):
    error = refusal(write_csv, tmp_path / "private-name" / "out.csv", {"x": ["1"]})
    assert "cannot be written" in error.message
