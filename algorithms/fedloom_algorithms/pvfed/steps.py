"""Every message of pvFed. An encoder travels as its table: a row for each id, in common order."""

from fedloom_core.link.steps import COORDINATOR, PARTY, Step
from fedloom_protos.v1.bodies_pb2 import Count, Points, Signal, Tensor, Turn

CLEARED = Step("cleared", PARTY, PARTY, Signal, "its guards allow the job", opaque=True)
# With `psi = "assisted"`, where the parties' tables have different ids.
ROW_TAGS = Step("row-tags", PARTY, COORDINATOR, Points, "F(k, id) for each row of its encoder")
TURN = Step("turn", COORDINATOR, PARTY, Turn, "another round, or the end")
LOCAL_ENCODER = Step("local-encoder", PARTY, COORDINATOR, Tensor, "id → its extractor's output")
GLOBAL_ENCODER = Step("global-encoder", COORDINATOR, PARTY, Tensor, "id → the combined vector")
GAINED = Step("gained", PARTY, COORDINATOR, Count, "whether its model improved")
