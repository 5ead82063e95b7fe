"""The plan of a scorecard job: a logistic regression's, with binning before it."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from fedloom_algorithms.regression import steps as regression
from fedloom_algorithms.regression.declaration import settle, training_plan
from fedloom_algorithms.regression.disclosures import SCORING
from fedloom_algorithms.scorecard import steps as s
from fedloom_algorithms.scorecard.options import Options
from fedloom_algorithms.vertical.declaration import scoring_plan
from fedloom_core.errors import FedloomError
from fedloom_core.link.steps import GUEST, HOST
from fedloom_core.runtime.plan import Circumstances, Disclosure, Leave, Plan
from fedloom_core.spec.job import Job

if TYPE_CHECKING:
    from fedloom_algorithms.vertical.part import StoredPart
    from fedloom_core.link.link import Link
    from fedloom_core.runtime.forecast import Forecast, Seats
    from fedloom_core.runtime.seat import Report, Seat

_BIN_WEIGHTS = Leave(
    "bin-weights",
    GUEST,
    "a host gets its own bins' weights of evidence, and so the rate of the label in each",
)
_REASON_CODES = Leave(
    "reason-codes",
    HOST,
    "whenever this model scores a row, the guest learns which of this party's unnamed columns "
    "cost it most points, and how many: that shows their bins",
)
_BINNING = (
    Disclosure(
        GUEST,
        "for each of a host's unnamed columns, the rows and positives in each bin, in order; never "
        "the edges or categories",
        (s.COUNTS, s.SAFE),
    ),
    Disclosure(
        HOST,
        "which of its columns are selected, and their merged bins' weights of evidence: so how "
        "many rows of each class are in each, and of all the training rows",
        (s.GROUPS, s.WEIGHTS),
    ),
    Disclosure(HOST, "the points that each of its bins is worth", (s.GAIN,)),
    Disclosure(
        GUEST,
        "from the scores: a host's part has few different values, so the guest can often tell "
        "which of the unnamed bins a row is in",
    ),
)
_REASONS = "; and which of each host's unnamed columns cost the row most points, and how many"


def plan(job: Job, circumstances: Circumstances) -> Plan:
    if job.trained_by:
        fact = SCORING.fact + _REASONS * bool(job.options.get("reasons"))
        learnt = Disclosure(GUEST, fact, (s.CARD_SCORES,))
        return scoring_plan(job, circumstances.submitter, learnt, _stored)
    training = settle(job, Options, "logistic", circumstances)
    if (options := training.options).descends:
        raise FedloomError("options: a scorecard takes no `batch_size` or `learning_rate`")

    def foresee(seats: Seats) -> Forecast:
        from fedloom_algorithms.scorecard.forecast import foresee

        return foresee(seats, training)

    async def party(link: Link, seat: Seat, rows: Any) -> Report:
        from fedloom_algorithms.scorecard.roles import guest, host

        return await (guest if link.role is GUEST else host)(link, seat, rows, options)

    plain = training_plan(training, "logistic")
    first, (scores, digest) = plain.steps.index(regression.WIDTH), plain.last
    binning = (s.KEY, s.LABELS, s.COUNTS, s.GROUPS, s.SAFE, s.WEIGHTS)
    kept = [d for d in plain.disclosures if regression.WIDTH not in d.through]
    return replace(
        plain,
        title=f"a scorecard by the {options.protocol} protocol",
        steps=(*plain.steps[:first], *binning, *plain.steps[first + 2 :]),
        last=(scores, s.GAIN, digest),
        disclosures=(*kept, *_BINNING),
        leaves=(*plain.leaves, _BIN_WEIGHTS, *[_REASON_CODES] * bool(options.reasons)),
        party=party,
        foresee=foresee,
    )


def _stored() -> type[StoredPart]:
    from fedloom_algorithms.scorecard.model import Card

    return Card
