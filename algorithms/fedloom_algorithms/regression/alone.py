"""The model that the guest could train by itself: on its own columns, and unmatched rows too."""

from fedloom_algorithms.regression import local_fit
from fedloom_algorithms.regression.labels import Sample
from fedloom_algorithms.regression.model import Linear
from fedloom_algorithms.regression.response import Response
from fedloom_core.data.encoding import fit_encoding
from fedloom_protos.v1.regression_pb2 import Terms


def fit_alone(own: Sample, names: list[str], response: Response, terms: Terms) -> Linear:
    encoding, _ = fit_encoding(own.table, names, min_category_rows=terms.min_category_rows)
    x = encoding.encode(own.table)
    weights = local_fit.fit(x, response.family, response.targets(own), terms.penalty)
    return Linear(encoding=encoding, weights=weights.tolist())
