"""Gradient boosting on a joined table, written plainly and apart from the product."""

import numpy as np


def masks(column, edges):
    """Each way to send rows left: by a threshold with blanks on either side, or by a category."""
    if edges is None:
        return [column == value for value in np.unique(column)]
    blank = np.isnan(column)
    return [(column <= edge) | (blank & way) for edge in [*edges, np.inf] for way in (False, True)]


def boost(cuts, y, trees, depth, rate, l2=1.0):
    """`y` has amounts, or 0 and 1, in one column; or else a column for each class."""
    is_amount, mean = not np.isin(y, (0, 1)).all(), y.mean(axis=0)
    odds = mean if y.shape[1] > 1 else mean / (1 - mean)
    z, cuts = np.tile(mean if is_amount else np.log(odds), (len(y), 1)), np.array(cuts, float)

    def predict():
        rest = np.exp(z).sum(axis=1, keepdims=True) + (y.shape[1] == 1) if not is_amount else 1
        return z.copy() if is_amount else np.exp(z) / rest

    def worth(rows):
        return ((rows @ g) ** 2 / (rows @ h + l2)).sum(axis=-1)

    def grow(rows, levels):
        left = cuts * rows
        gains = worth(left) + worth(rows - left) - worth(rows)
        if levels and gains.max() > 1e-6:
            best = left[gains.argmax()]
            return grow(best, levels - 1) + grow(rows - best, levels - 1)
        return np.outer(rows, -(rows @ g) / (rows @ h + l2))

    for _ in range(trees):
        p = predict()
        g, h = p - y, np.ones_like(p) if is_amount else p * (1 - p)
        z += rate * grow(np.ones(len(y)), depth)
    return predict()
