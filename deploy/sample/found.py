"""Founds the sample federation in volumes that exist already, and gives each party a table.

The breast cancer diagnoses are from Wolberg, Street and Mangasarian, as scikit-learn ships them.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import polars as pl
import tomli_w

import fedloom

COLUMNS = {
    "clinic": "^(diagnosis|mean (texture|smoothness|symmetry))$",
    "lab": "^.* error$",
    "imaging": "^worst .*$",
}
OFFERS = {
    "clinic": {"labels": ["diagnosis"]},
    "lab": {"leave": ["pairwise-matches"]},
    "imaging": {"leave": ["pairwise-matches"]},
}


def patients() -> pl.DataFrame:
    from sklearn.datasets import load_breast_cancer

    data = load_breast_cancer()
    return pl.DataFrame(data.data, data.feature_names.tolist()).with_columns(
        id=pl.Series([f"P{row:04d}" for row in range(len(data.target))]),
        diagnosis=pl.Series(data.target_names[data.target]),
    )


def found(root: Path, address: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folders, table = fedloom.init(scratch, address=address, parties=list(COLUMNS)), patients()
        for seed, (name, columns) in enumerate(COLUMNS.items()):
            own = table.select("id", pl.col(columns)).sample(fraction=0.98, shuffle=True, seed=seed)
            own.write_csv(folders[name] / "patients.csv")
            offer = {"path": "patients.csv", "id": "id", **OFFERS[name]}
            (folders[name] / "node.toml").write_text(tomli_w.dumps({"data": {"patients": offer}}))
        for folder in Path(scratch).iterdir():
            shutil.copytree(folder, root / folder.name, dirs_exist_ok=True)


if __name__ == "__main__":
    root, address = Path(sys.argv[1]), sys.argv[2]
    if not (done := root / "authority" / "founded").exists():  # keys must outlive a restart
        found(root, address)
        done.touch()
    print("The sample federation is ready.")
