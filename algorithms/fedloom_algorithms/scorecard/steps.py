"""The messages that a scorecard adds to its regression. [[x]] is x under the guest's key."""

from fedloom_core.link.steps import GUEST, HOST, Step
from fedloom_protos.v1.bodies_pb2 import Ciphertexts, PaillierKey, Tensor
from fedloom_protos.v1.trees_pb2 import BinCounts, CardScores, Groupings

KEY = Step("label-key", GUEST, HOST, PaillierKey, "its public key", opaque=True)
LABELS = Step("labels", GUEST, HOST, Ciphertexts, "[[yᵢ·2³² + 1]] for each row", opaque=True)
COUNTS = Step("bin-counts", HOST, GUEST, BinCounts, "[[positives·2³² + rows]] for each bin")
GROUPS = Step("groups", GUEST, HOST, Groupings, "the selected columns, and which bins are merged")
SAFE = Step("safe-columns", HOST, GUEST, Tensor, "those of them in which no row stands alone")
WEIGHTS = Step("weights", GUEST, HOST, Groupings, "their weights of evidence")
GAIN = Step("gain", GUEST, HOST, Tensor, "the factor by which the guest recalibrates scores")
CARD_SCORES = Step("card-scores", HOST, GUEST, CardScores, "Xₚwₚ for each row, and its reasons")
