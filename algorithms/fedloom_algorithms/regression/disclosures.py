"""Who learns what in vertical regression. `explain`, consent and the docs all read this."""

from typing import Any

from fedloom_algorithms.regression import steps
from fedloom_core.link.steps import COORDINATOR, GUEST, HOST, PARTY, Step
from fedloom_core.runtime.plan import Disclosure, Leave

MINI_BATCHES = Leave(
    "mini-batches",
    GUEST,
    "each mini-batch gives the hosts more equations in the labels, and a row that stands out "
    "within its batch shows its label",
)

SCORING = Disclosure(
    GUEST,
    "for each scored row, the sum of the hosts' parts of its score: one mix of their columns for "
    "each model and class, so that many models together show the columns",
    (steps.HOST_SCORES,),
)


def of_training(algorithm: str, gradient: Step[Any], descends: bool) -> list[Disclosure]:
    """What any protocol shows. `gradient` is the step from which a party gets its gradient."""
    about_labels = {
        "logistic": "how many classes there are",
        "linear": "that the label is an amount",
        "poisson": "the mean label, to within a factor of two",
    }
    return [
        Disclosure(
            HOST,
            f"{about_labels[algorithm]}, the guest's guards and its number of encoded columns",
            (steps.TERMS,),
        ),
        Disclosure(HOST, "if the guest refuses: which guard, such as that some class is rare"),
        Disclosure(
            HOST,
            "Xᵀy for its own columns, so the total of the labels in each of its categories; and "
            "its own weights, which predict the labels as well as its columns can",
            (gradient,),
        ),
        Disclosure(PARTY, "its own gradient, at each pass, sample or batch", (gradient,)),
        Disclosure(GUEST, "how many encoded columns each host has", (steps.WIDTH,)),
        *(_DESCENT if descends else _LBFGS),
        Disclosure(
            SCORING.learner, f"{SCORING.fact}; all matched rows are scored", SCORING.through
        ),
    ]


_DESCENT = [Disclosure(GUEST, "the hosts' part of the loss, at each epoch", (steps.EPOCH_LOSS,))]
_LBFGS = [
    Disclosure(
        GUEST,
        "the loss at each pass, the dot products of the hosts' gradients with each other, and on a "
        "long table how many hosts have a row that stands alone in its sample",
        (steps.DOT_PRODUCTS,),
    ),
    Disclosure(HOST, "the coefficients by which each step mixes past gradients", (steps.MOVE,)),
]

ROW_WIDTH = Disclosure(PARTY, "how many plaintexts the other side's rows fill", (steps.ROW_PARTS,))


def of_veiled_scores(algorithm: str) -> list[Disclosure]:
    seen = {
        "logistic": "the sizes of the total scores, without their rows, signs or classes",
        "linear": "the sizes of the total scores, without their rows or signs",
        "poisson": "the signed total scores (at first, log exposures), without their rows",
    }
    return [
        Disclosure(COORDINATOR, "the model's family and number of classes", (steps.EVALUATION,)),
        Disclosure(
            COORDINATOR,
            f"at each pass, {seen[algorithm]}, among decoys if there are under 65,536. It can "
            "count ties, and follow extreme rows from pass to pass",
            (steps.VEILED_SCORES,),
        ),
        Disclosure(
            COORDINATOR,
            "only if it colluded with a party: the labels, and the other parties' columns up to "
            "a linear map",
        ),
    ]


OF_COORDINATED = [
    Disclosure(GUEST, "the sum of the squared residuals", (steps.OPENED_LOSS,)),
    Disclosure(
        COORDINATOR,
        "only if it colluded with a party: the residuals, and so the labels and the hosts' scores",
    ),
]
