"""Reading and encoding a million rows by 50 columns, against polars reading the same file.

python benchmarks/reading.py [--rows N] [--adult]
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from fedloom_core.data.encoding import fit_encoding
from fedloom_core.data.reader import read_table
from measuring import SHARED, machine

ADULT = (
    "age workclass fnlwgt education education-num marital-status occupation relationship race sex "
    "capital-gain capital-loss hours-per-week native-country income"
)


def table(rows: int, mixed: bool) -> pl.DataFrame:
    """An id and 50 numbers; or 36 amounts with blanks, 8 counts, 5 categories and a date."""
    rng = np.random.default_rng(0)
    columns = {"id": "C" + pl.Series(rng.permutation(rows)).cast(pl.String)}
    for k in range(36 if mixed else 50):
        values = rng.normal(size=rows).round(6)
        values[rng.random(rows) < 0.05 * (mixed and k % 4 == 0)] = np.nan
        columns[f"x{k}"] = pl.Series(values, nan_to_null=True)
    if mixed:
        plans = pl.Series(["basic", "gold", "family", "student"])
        columns |= {f"n{k}": pl.Series(rng.poisson(20, rows)) for k in range(8)}
        columns |= {f"c{k}": plans.gather(rng.integers(4, size=rows)) for k in range(5)}
        columns["opened"] = pl.Series(rng.integers(15_000, 20_000, rows)).cast(pl.Date)
    return pl.DataFrame(columns)


def mib(field: str) -> float:
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def child(who: str, path: Path) -> None:
    before, started, cpu = mib("VmRSS"), time.perf_counter(), time.process_time()
    if who == "polars":
        size = (pl.read_csv if path.suffix == ".csv" else pl.read_parquet)(path).estimated_size()
    else:
        rows = read_table(path, "id")
        size = fit_encoding(rows, rows.names)[0].encode(rows).nbytes
    seconds, cpu = time.perf_counter() - started, time.process_time() - cpu
    print(json.dumps([seconds, cpu, mib("VmHWM") - before, size / 2**20]))


def compare(name: str, path: Path, repeats: int = 3) -> None:
    """Each in a new process, by turns. The best time counts, and the highest memory."""
    runs = {"polars": [], "fedloom": []}
    for who in [*runs] * repeats:
        output = subprocess.check_output([sys.executable, __file__, "--child", who, path])
        runs[who].append(json.loads(output))
    (base, base_cpu, _, size), (ours, cpu, _, _) = (np.min(r, axis=0) for r in runs.values())
    peak = max(run[2] for run in runs["fedloom"])
    print(
        f"{name}: polars {base:.2f} s, fedloom {ours:.2f} s, {ours / base:.1f} times "
        f"({cpu / base_cpu:.1f} in CPU time); peak {peak:.0f} MiB for a table of {size:.0f} MiB, "
        f"{peak / size:.1f} times",
        flush=True,
    )


def adult(folder: Path) -> None:
    """The raw file, split by columns, against scikit-learn on the same training rows."""
    import tomllib

    from sklearn.compose import make_column_transformer
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import roc_auc_score
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    import fedloom

    names, files = ADULT.split(), sorted((SHARED / "data" / "adult").glob("adult-*.csv.gz"))
    for part, file in zip(("test", "train"), files, strict=True):
        fedloom.split(file, folder / part, by="columns", label="income", columns=names)
    parties = tomllib.loads((folder / "test" / "job.toml").read_text())["parties"]
    started = time.perf_counter()
    fedloom.run(folder / "train" / "job.toml", folder / "model", changes={"validation": 0})
    seconds = time.perf_counter() - started
    data = {name: folder / "test" / party["data"] for name, party in parties.items()}
    fedloom.predict(folder / "model", data=data, out=folder / "scores.csv")
    scores = pl.read_csv(folder / "scores.csv").sort("id")["score"]

    raw = (pl.read_csv(f, has_header=False, new_columns=names, infer_schema=False) for f in files)
    test, train = (frame.drop_nulls().select(pl.all().str.strip_chars(" .")) for frame in raw)
    numeric = [k for k, name in enumerate(names) if train[name][0].isdigit()]
    encoder = make_column_transformer(
        (StandardScaler(), numeric), remainder=OneHotEncoder(handle_unknown="ignore")
    )
    pooled = make_pipeline(encoder, LogisticRegression(max_iter=2000))
    pooled.fit(train.drop("income").to_numpy(), train["income"].to_numpy())
    truth = (test["income"] == ">50K").to_numpy()
    reference = roc_auc_score(truth, pooled.predict_proba(test.drop("income").to_numpy())[:, 1])
    print(
        f"adult, on its test file: AUC {roc_auc_score(truth, scores):.4f} "
        f"in {seconds:.0f} s of training; pooled scikit-learn {reference:.4f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--adult", action="store_true", help="train on raw `adult` instead")
    parser.add_argument("--child", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.child:
        return child(arguments.child[0], Path(arguments.child[1]))
    print(machine())
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.adult:
            return adult(Path(scratch))
        csv, parquet = Path(scratch) / "table.csv", Path(scratch) / "table.parquet"
        table(arguments.rows, mixed=False).write_csv(csv)
        compare("CSV, numbers", csv)
        (mixed := table(arguments.rows, mixed=True)).write_csv(csv)
        compare("CSV, mixed", csv)
        mixed.write_parquet(parquet)
        return compare("Parquet, mixed", parquet)


if __name__ == "__main__":
    main()
