"""The sections of a report that only a regression has: its loss, and a party's coefficients."""

import numpy as np

from fedloom_algorithms.blocks.overview import course
from fedloom_algorithms.regression.coefficients import Coefficients, Term, host_factor
from fedloom_algorithms.regression.model import ModelPart
from fedloom_algorithms.regression.options import Options
from fedloom_algorithms.vertical.response import Response
from fedloom_core.report.exhibits import Bar, Caveat, Cell, Exhibit, Section, Share, Table
from fedloom_core.runtime.seat import Seat

_MOST_TERMS = 500
_MOST_CLASSES = 10
_SCALED_LABEL = (
    "These are in standard deviations of the label, which only {guest} knows. Their signs and "
    "ratios hold; the report of {guest} gives the factor that takes them to the label's unit."
)
_RECALIBRATED = (
    "These are not yet log odds: {guest} recalibrates the model by a factor that only it knows, "
    "and that its report gives. Their signs and ratios hold."
)


def training(options: Options, response: Response, losses: list[float], converged: bool) -> Section:
    turn, loss = "Epoch" if options.descends else "Pass", "log loss"
    if not response.classes:
        loss = f"half {'squared error' if response.kind == 'linear' else 'deviance'}, on the "
        loss += "scaled label"
    elif options.protocol != "exact":
        loss = "quadratic approximation of the log loss"
    caption = f"The training rows' mean {loss}, plus the penalty."
    chart = course("Loss", turn, "Loss", {"Together": losses}, caption)
    if options.descends:
        return Section("Training", [chart], f"Gradient descent ran for {len(losses):,} epochs.")
    ending = "converged" if converged else "stopped, unconverged,"
    return Section("Training", [chart], f"L-BFGS {ending} after {len(losses):,} passes.")


def coefficients(seat: Seat) -> Section:
    part = ModelPart.load(seat.results)
    found, exhibits = Coefficients.of(part, seat.job), list[Exhibit]()
    lead = f"Only those of {seat.name}: each party keeps its own."
    if not found.unit:
        why = _SCALED_LABEL if seat.job.algorithm == "linear" else _RECALIBRATED
        exhibits.append(Caveat(why.format(guest=part.guest)))
    if part.response and (factor := host_factor(part)) != 1:
        lead += f" A host multiplies those in its report by {factor:.6g} to get the same unit."
    if found.classes and not part.response:
        lead += f" The classes are in the order of the report of {part.guest}, who knows them."
    return Section("Coefficients", [*exhibits, _table(found)], lead)


def _table(found: Coefficients) -> Table:
    *terms, intercept = found.terms
    caption = (
        f"The change in {found.unit or 'its part of the score'} for one more unit "
        "of a number, in the file's own units, or for a category against the average training row. "
        "A blank number counts as the mean."
    )
    if len(terms) > _MOST_TERMS or len(found.classes) > _MOST_CLASSES:
        caption += (
            f" At most {_MOST_CLASSES} classes and the {_MOST_TERMS} strongest terms are shown; "
            "in Python, Result.coefficients() has all."
        )
    terms = sorted(terms, key=_strength, reverse=True)[:_MOST_TERMS]
    longest = max(map(_strength, terms), default=0)
    columns = {name: rank for rank, name in enumerate(dict.fromkeys(t.column for t in terms))}
    terms.sort(key=lambda term: (columns[term.column], -term.coefficient[0]))
    headings = ["Column", "Category", "Mean or share", *found.classes[:_MOST_CLASSES]]
    rows: list[list[Cell]] = []
    for term in [*terms, intercept]:
        row = [term.column, *_described(term), *term.coefficient[:_MOST_CLASSES].tolist()]
        if not found.classes:
            row.append("" if term.standardised is None else Bar(term.standardised[0], longest))
        rows.append(row)
    if not found.classes:
        headings += ["Coefficient", "Standardised"]
        caption += " Standardised weights are for one standard deviation, so they can be compared."
    return Table("By column, strongest first", headings, rows, caption)


def _described(term: Term) -> tuple[str, Cell]:
    """Its category, and its mean or share."""
    if term.mean is None:
        return "", ""
    if term.is_date:
        return "(each day since 1970)", str(np.datetime64(round(term.mean), "D"))
    return ("", term.mean) if term.category is None else (term.category, Share(term.mean))


def _strength(term: Term) -> float:
    return 0.0 if term.standardised is None else float(np.abs(term.standardised).max())
