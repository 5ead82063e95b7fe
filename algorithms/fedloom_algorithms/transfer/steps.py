"""Every message of transfer learning. The source is the guest, and the target the host."""

from fedloom_core.link.steps import GUEST, HOST, PARTY, Step
from fedloom_protos.v1.bodies_pb2 import (
    BigIntegers,
    Ciphertexts,
    Count,
    PaillierKey,
    Signal,
    Tensor,
)
from fedloom_protos.v1.transfer_pb2 import TransferTerms

TERMS = Step("terms", GUEST, HOST, TransferTerms, "the classes, its width and its guards")
WIDTH = Step("width", HOST, GUEST, Count, "the width of its layer")
CLEARED = Step("cleared", GUEST, HOST, Signal, "its guards allow the job", opaque=True)
OWN_KEY = Step("own-key", PARTY, PARTY, PaillierKey, "the sender's public key", opaque=True)
ROWS = Step("rows", GUEST, HOST, Ciphertexts, "[[zᵢ]] under the source's key", opaque=True)
SHARE = Step("share", HOST, GUEST, Ciphertexts, "[[D + R]], for a random R", opaque=True)
PARTS = Step("parts", PARTY, PARTY, Ciphertexts, "[[W]] and [[K]], under its own key", opaque=True)
TO_OPEN = Step("to-open", PARTY, PARTY, Ciphertexts, "[[gradient + mask]]", opaque=True)
OPENED = Step("opened", PARTY, PARTY, BigIntegers, "gradient + mask")
PHI = Step("phi", GUEST, HOST, Tensor, "Φ")
LABELS = Step("labels", GUEST, HOST, Ciphertexts, "[[yᵢ]] under the source's key", opaque=True)
SUMS_TO_OPEN = Step("sums-to-open", HOST, GUEST, Ciphertexts, "[[Σy, Σys + masks]]", opaque=True)
OPENED_SUMS = Step("opened-sums", GUEST, HOST, BigIntegers, "Σy and Σys, masked")
HELD_OUT_SCORES = Step("held-out-scores", HOST, GUEST, Tensor, "its scores of the held-out rows")
