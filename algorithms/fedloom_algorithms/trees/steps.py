"""Every message of boosted trees. [[x]] is x under the guest's Paillier key."""

from fedloom_core.link.steps import GUEST, HOST, Step
from fedloom_protos.v1.bodies_pb2 import Ciphertexts, Count, PaillierKey, Signal, Tensor, Turn
from fedloom_protos.v1.trees_pb2 import Choices, PackedSums, TreeTerms

TERMS = Step("terms", GUEST, HOST, TreeTerms, "the number of classes, and the smallest leaf")
READY = Step("ready", HOST, GUEST, Signal, "the host's guards allow the job", opaque=True)
KEY = Step("key", GUEST, HOST, PaillierKey, "its public key", opaque=True)
TURN = Step("turn", GUEST, HOST, Turn, "another tree, or the end")
SAMPLE = Step("sample", GUEST, HOST, Tensor, "which rows this tree is fitted on")
GRADIENTS = Step("gradients", GUEST, HOST, Ciphertexts, "[[gᵢ, hᵢ]] for those rows", opaque=True)
NODES = Step("nodes", GUEST, HOST, Tensor, "for each level: the node that each row is in")
CANDIDATES = Step("candidates", HOST, GUEST, PackedSums, "[[Σg, Σh]] left of each cut, shuffled")
CHOICES = Step("choices", GUEST, HOST, Choices, "which of this host's cuts are taken")
SIDES = Step("sides", HOST, GUEST, Tensor, "which rows of those nodes go left")
KEPT = Step("kept", GUEST, HOST, Count, "how many of the host's cuts the model keeps")
ALL_SIDES = Step("all-sides", HOST, GUEST, Tensor, "each row's side of each of the host's cuts")
