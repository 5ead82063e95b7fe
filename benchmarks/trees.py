"""Boosted trees: the time of one beside FATE's SecureBoost, and AUC beside scikit-learn's."""

import argparse
import re
import statistics
import tempfile
import time
from contextlib import closing
from itertools import pairwise
from pathlib import Path

import polars as pl
import tomli_w
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score

import fedloom
from measuring import FEDLOOM, SHARED, machine, measure, peer_python, peer_results

DATA = SHARED / "data"
FATE_ROWS = 3_000  # its time is in step with the rows, and all 30,000 would take minutes


def tables(name: str) -> dict[str, pl.DataFrame]:
    if name == "default_credit":
        files = {party: DATA / name / f"{party}.csv.gz" for party in ("guest", "host")}
        return {party: pl.read_csv(file, infer_schema_length=None) for party, file in files.items()}
    if name == "adult":
        table = pl.read_csv(DATA / name / "adult-train.csv.gz", has_header=False).drop_nulls()
        table = table.rename({table.columns[-1]: "y"}).with_row_index("id")
        table = table.with_columns(pl.col(pl.String).str.strip_chars())
        numbers = [c.cast(pl.Float64, strict=False) for c in table.drop("id")]
        table = table.with_columns(c for c in numbers if not c.has_nulls())
    else:
        table = pl.read_csv(next((DATA / name).glob("*.csv")), null_values=" ")
        table = table.rename({"customerID": "id", "Churn": "y"})
    theirs = table.columns[2:-1:2]
    return {"guest": table.drop(theirs), "host": table.select("id", *theirs)}


def job_on(name: str, folder: Path, **options: object) -> dict:
    parties = {"guest": {"label": "y"}, "host": {}}
    for party, table in tables(name).items():
        table.write_csv(file := folder / f"{party}.csv")
        parties[party]["data"] = str(file)
    return {"algorithm": "trees", "parties": parties, "options": options}


def fate_tree() -> float:
    if not (python := peer_python("fate")):
        raise SystemExit("FATE is not installed; run `make peers`")
    with tempfile.TemporaryDirectory() as scratch:
        command = [
            python,
            SHARED / "peers" / "fate_e2e.py",
            "--parties",
            "guest:9999",
            "host:10000",
        ]
        command += ["--data_dir", scratch, "--log_level", "INFO"]
        with closing(peer_results(command, ALGO="sbt", ROWS=str(FATE_ROWS), ITERS="2")) as lines:
            seconds = (float(t[1]) for x in lines if (t := re.search(r"\d seconds=([\d.]+)", x)))
            return min(next(seconds), next(seconds)) * 30_000 / FATE_ROWS


def speed(folder: Path) -> None:
    job, ends = job_on("default_credit", folder, trees=23, validation=0, patience=0), []

    def note(update) -> None:
        if update.text.startswith("tree "):
            ends.append(time.perf_counter())

    fedloom.run(job, folder / "out", listener=note)
    each = [after - before for before, after in pairwise(ends[3:])]  # those with the host
    job["options"]["trees"] = 6
    (file := folder / "job.toml").write_text(tomli_w.dumps(job))
    memory = measure([*FEDLOOM, "run", file, "--out", folder / "again"]).largest_mib
    ours, fate = statistics.median(each), fate_tree()
    print(
        f"a tree: {ours:.2f} s ({min(each):.2f} to {max(each):.2f}), largest process "
        f"{memory:.0f} MiB; FATE {fate:.0f} s: {fate / ours:.0f}× as fast"
    )


def quality(name: str, folder: Path) -> None:
    done = fedloom.run(job_on(name, folder), folder / "out")
    guest, host = (table.cast({"id": pl.String}) for table in tables(name).values())
    joined = guest.join(host, on="id").join(done.scores().select("id", "split"), on="id")
    x = joined.drop("id", "y", "split").cast({pl.String: pl.Categorical})
    y, train = joined["y"].to_numpy(), (joined["split"] == "train").to_numpy()
    model = HistGradientBoostingClassifier(max_depth=3, random_state=0).fit(
        x.filter(train), y[train]
    )
    theirs = roc_auc_score(y[~train], model.predict_proba(x.filter(~train))[:, 1])
    figures, seconds = done.metrics["guest"], sum(done.summary["seconds"].values())
    print(
        f"{name}: AUC {figures['validation']['auc']:.4f} with {done.summary['trees']} trees in "
        f"{seconds:.0f} s; scikit-learn {theirs:.4f} with {model.n_iter_}; "
        f"alone {figures['alone']['auc']:.4f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "cases", nargs="*", default=["speed", "default_credit", "adult", "telco_churn"]
    )
    print(machine())
    for case in parser.parse_args().cases:
        with tempfile.TemporaryDirectory() as scratch:
            speed(Path(scratch)) if case == "speed" else quality(case, Path(scratch))


if __name__ == "__main__":
    main()
