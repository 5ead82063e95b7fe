"""Every message of vertical regression. [[x]] is x under Paillier encryption."""

from fedloom_core.link.steps import COORDINATOR, GUEST, HOST, PARTY, Step
from fedloom_protos.v1.bodies_pb2 import (
    BigIntegers,
    Ciphertexts,
    Count,
    PaillierKey,
    Seed,
    Signal,
    Tensor,
    Turn,
)
from fedloom_protos.v1.regression_pb2 import Evaluation, Move, Shares, Terms

# Around any protocol.
TERMS = Step("terms", GUEST, HOST, Terms, "the family, penalty, guest's width and guards")
WIDTH = Step("width", HOST, GUEST, Count, "the number of encoded columns")
CLEARED = Step("cleared", GUEST, HOST, Signal, "the guest's guards allow the job", opaque=True)
MOVE = Step("move", GUEST, HOST, Move, "the next weights, as a mix of past gradients")
TURN = Step("turn", GUEST, COORDINATOR, Turn, "another pass, or the end", opaque=True)
DOT_PRODUCTS = Step("dot-products", HOST, GUEST, BigIntegers, "loss part, gradients' dot products")
EPOCH_LOSS = Step("epoch-loss", HOST, GUEST, BigIntegers, "the host's part of the epoch's loss")
HOST_SCORES = Step("host-scores", HOST, GUEST, BigIntegers, "Xₚwₚ for each row")

# exact
OWN_KEY = Step("own-key", PARTY, PARTY, PaillierKey, "the sender's public key", opaque=True)
ROW_PARTS = Step("row-parts", PARTY, PARTY, Count, "how many ciphertexts a row takes")
ROWS = Step("rows", PARTY, PARTY, Ciphertexts, "[[xᵢ]] under the sender's key", opaque=True)
PRODUCT = Step("product", PARTY, PARTY, Ciphertexts, "Π [[xᵢ]]^shareᵢ, re-randomised")
VEIL_SEED = Step("veil-seed", GUEST, HOST, Seed, "the seed of shuffles and masks", opaque=True)
EVALUATION = Step("evaluation", GUEST, COORDINATOR, Evaluation, "which function to evaluate")
VEILED_SCORES = Step("veiled-scores", PARTY, COORDINATOR, Tensor, "Xₚwₚ, shuffled, signed, masked")
GUEST_SHARES = Step("shares", COORDINATOR, GUEST, Shares, "shares of mean and loss", opaque=True)
HOST_SHARES = Step("share-seed", COORDINATOR, HOST, Seed, "the other shares' seed", opaque=True)

# coordinated
PUBLIC_KEY = Step("public-key", COORDINATOR, PARTY, PaillierKey, "its public key", opaque=True)
HOST_PART = Step("host-part", HOST, GUEST, Ciphertexts, "[[uₚ]]", opaque=True)
RESIDUALS = Step("residuals", GUEST, HOST, Ciphertexts, "[[r]] = [[Σₚ uₚ]]", opaque=True)
HOST_SQUARES = Step("host-squares", HOST, GUEST, Ciphertexts, "[[uₚ·r]]", opaque=True)
MASKED_GRADIENT = Step(
    "masked-gradient", PARTY, COORDINATOR, Ciphertexts, "[[Xₚᵀr + mask]]", opaque=True
)
MASKED_LOSS = Step("masked-loss", GUEST, COORDINATOR, Ciphertexts, "[[Σr² + mask]]", opaque=True)
OPENED_GRADIENT = Step("opened-gradient", COORDINATOR, PARTY, BigIntegers, "Xₚᵀr + mask")
OPENED_LOSS = Step("opened-loss", COORDINATOR, GUEST, BigIntegers, "Σr² + mask")

# two-party
OWN_PART = Step("own-part", PARTY, PARTY, Ciphertexts, "[[uₚ]] under the sender's key", opaque=True)
TO_OPEN = Step(
    "to-open", PARTY, PARTY, Ciphertexts, "[[Xₚᵀr + mask]] under the receiver's key", opaque=True
)
OPENED = Step("opened", PARTY, PARTY, BigIntegers, "Xₚᵀr + mask")
