"""The oracle: scikit-learn on the joined, standardised table."""

import numpy as np
import polars as pl
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge


def joined(case):
    """Each party's standardised columns, the labels and the training flags, as in scores.csv."""
    scores, blocks = case.scores(), {}
    train = (scores["split"] == "train").to_numpy()
    for name, table in case.tables.items():
        rows = scores.select("id").join(table, on="id", maintain_order="left")
        if name == case.guest:
            y = rows["y"].to_numpy()
        rows = rows.drop("id", "y", "exposure", strict=False)
        x = rows.to_dummies(pl.selectors.string()).cast(pl.Float64).to_numpy()
        x = x[:, ~np.isnan(x[train]).all(axis=0)]
        x = np.nan_to_num(x - np.nanmean(x[train], axis=0))
        spread = x[train].std(axis=0)
        blocks[name] = x[:, spread > 0] / spread[spread > 0]
    return blocks, y, train


def pooled_predictions(case, l2=1.0):
    blocks, y, train = joined(case)
    x = np.hstack(list(blocks.values()))
    if case.algorithm == "logistic":
        model = LogisticRegression(alpha=l2, solver="newton-cholesky", tol=1e-10, max_iter=1000)
        probabilities = model.fit(x[train], y[train]).predict_proba(x)
        return probabilities[:, 1:] if len(model.classes_) == 2 else probabilities
    if case.algorithm == "linear":
        return Ridge(alpha=l2).fit(x[train], y[train]).predict(x)[:, None]
    guest = case.scores().select("id").join(case.tables[case.guest], on="id", maintain_order="left")
    exposure = guest["exposure"].to_numpy() if "exposure" in guest else np.ones(len(y))
    model = PoissonRegressor(
        alpha=l2 / exposure[train].sum(), solver="newton-cholesky", tol=1e-10 * y.mean()
    )
    model.fit(x[train], (y / exposure)[train], sample_weight=exposure[train])
    return (model.predict(x) * exposure)[:, None]


def distance_from_pooled(case, l2=1.0):
    """The largest difference: in probability, or in standard deviations of the label."""
    ours = case.scores().select(pl.selectors.starts_with("score")).to_numpy()
    unit = 1 if case.algorithm == "logistic" else case.tables[case.guest]["y"].std()
    return np.abs(ours - pooled_predictions(case, l2)).max() / unit
