"""Every message of horizontal learning. ⟨x⟩ is x in a box that the coordinator cannot open."""

from fedloom_core.link.steps import COORDINATOR, PEER, Step
from fedloom_protos.v1.bodies_pb2 import Ciphertexts, Count, PaillierKey, Signal, Tensor, Turn
from fedloom_protos.v1.horizontal_pb2 import (
    Boxes,
    Cards,
    Description,
    Excuse,
    Figures,
    KeyGift,
    Layout,
    Names,
    News,
    Reveal,
)

UP, DOWN = (PEER, COORDINATOR), (COORDINATOR, PEER)

# Joining.
SURVEY = Step("survey", *UP, Description, "its columns, or the shape of its rows")
FORM = Step("form", *DOWN, Description, "the columns or shape that most have")
VOCABULARY = Step("vocabulary", *DOWN, Description, "all categories and classes, from a masked sum")
SCHEMA = Step("schema", *DOWN, Description, "the encoding, from a masked sum of statistics")
LAYOUT = Step("layout", *UP, Layout, "the size of its model")

# Each round.
TURN = Step("turn", *DOWN, Turn, "a call to a round, or the end", opaque=True)
MODEL = Step("model", *DOWN, Tensor, "the shared weights")
GENERATOR = Step("generator", *DOWN, Tensor, "the generator's weights")
EXCUSE = Step("excuse", *UP, Excuse, "whether it has an update, and if not why")
SENT = Step("sent", *UP, Count, "the vector is complete", opaque=True)
READY = Step("ready", *UP, Signal, "it can be called again", opaque=True)
NEWS = Step("news", *DOWN, News, "the round's figures, and who was left out")
CONCLUSION = Step("conclusion", *DOWN, Description, "every round's figures")

# masked
CARDS = Step("cards", *DOWN, Cards, "the other parties' signed keys", opaque=True)
DEALINGS = Step("dealings", *UP, Boxes, "⟨mask key, shares of two secrets⟩ for each", opaque=True)
DEALT = Step("dealt", *DOWN, Boxes, "the boxes for this party", opaque=True)
MASKED = Step("masked-update", *UP, Tensor, "update + own mask ± pairwise masks")
SURVIVORS = Step("survivors", *DOWN, Names, "whose updates arrived")
REVEAL = Step("reveal", *UP, Reveal, "for each party, a share of one of its secrets")

# plain
UPDATE = Step("update", *UP, Tensor, "its update")

# paillier
OWN_KEY = Step("own-key", *UP, PaillierKey, "the public half of the key that it holds", opaque=True)
KEY_BOXES = Step("key-boxes", *UP, Boxes, "⟨the private key⟩ for those who lack it", opaque=True)
KEY_GIFT = Step("key-gift", *DOWN, KeyGift, "that box, if this party lacks the key", opaque=True)
ENCRYPTED = Step("encrypted-update", *UP, Ciphertexts, "[[update]], packed", opaque=True)
ENCRYPTED_SUM = Step("encrypted-sum", *DOWN, Ciphertexts, "[[Σ updates]], to one party")
MOMENTS = Step("moments", *DOWN, Tensor, "⟨the server optimiser's state⟩, to that party")
NEW_STATE = Step("new-state", *UP, Tensor, "⟨new weights⟩ and ⟨new state⟩", opaque=True)
FIGURES = Step("figures", *UP, Figures, "the round's summed losses and rows")
