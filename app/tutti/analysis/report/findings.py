"""Summarise the few things in a report that its reader should know, as plain sentences."""

from collections.abc import Iterator

import numpy as np

from tutti.errors import quoted
from tutti.schemas.report import Report

MEASURES = {
    "brier": "Brier score",
    "rmse": "RMSE",
    "pinball": "pinball loss",
    "poisson_deviance": "Poisson deviance",
    "tweedie_deviance": "Tweedie deviance",
    "gamma_deviance": "gamma deviance",
}
NEGLIGIBLE = 0.02
CLEAR = 0.05
SAME_MISTAKES = 0.75
DIFFERENT_MISTAKES = 0.5
MISCALIBRATED = 0.1
LOW_RECALL, CLASS_ROWS = 0.1, 10
ENOUGH_ROWS = 200
"""With fewer held-out rows, the shape of a curve is mostly chance."""


def findings(report: Report, leak: str | None, *, heterogeneous: bool = False) -> list[str]:
    """Return the sentences. `leak` names a column that predicts the target suspiciously well.

    A heterogeneous ensemble is compared with its best member. A forest is compared with its average
    member, since its best could not have been chosen in advance.
    """
    found = [*_on_recall(report), *_on_gain(report, heterogeneous)]
    found += [*_on_diversity(report), *_on_columns(report, leak)]
    if report.held_out_rows >= ENOUGH_ROWS:
        found += [*_on_growth(report), *_on_probabilities(report)]
    elif report.held_out_rows:
        found.append(f"Only {report.held_out_rows} rows were held out, so these figures are rough.")
    return [*found, *_on_abstentions(report)]


def _on_recall(report: Report) -> Iterator[str]:
    """Point out a class that is hardly ever predicted, which a high accuracy hides."""
    if (matrix := report.confusion) is None:
        return
    hits = np.diagonal(matrix.counts)
    rows = np.sum(matrix.counts, axis=1) + matrix.other + matrix.abstained
    missed = np.flatnonzero((rows >= CLASS_ROWS) & (hits < LOW_RECALL * rows))
    if not len(missed):
        return
    at = missed[rows[missed].argmax()]
    fix = "Set 'class_weight' on a learner to favour it."
    if len(matrix.classes) == 2:
        fix = "If missing them matters, set 'costs' to move the threshold."
    yield (
        f"The model finds {hits[at]:,} of the {rows[at]:,} held-out rows of the class "
        f"{quoted(matrix.classes[at])}: its recall is {hits[at] / rows[at]:.2g}. {fix}"
    )


def _on_gain(report: Report, heterogeneous: bool) -> Iterator[str]:
    gain = report.gain
    if gain is None or report.measure is None or gain.over_constant is None:
        return
    measure = MEASURES[report.measure]
    if gain.over_constant < NEGLIGIBLE:
        yield f"By {measure}, the model does no better than a constant guess."
        return
    yield f"The model's {measure} is {_percent(gain.over_constant)} below a constant guess's."
    reduction, other = gain.over_average_member, "its average member"
    if heterogeneous:
        reduction, other = gain.over_best_member, f"its best member, {quoted(gain.best_member)}"
    if reduction is None:
        return
    if reduction >= NEGLIGIBLE:
        yield f"Combining pays: the {measure} is {_percent(reduction)} below that of {other}."
    elif reduction > -NEGLIGIBLE:
        yield f"Combining changes little: the {measure} is within 2% of that of {other}."
    else:
        yield f"Combining does not pay: the {measure} is worse than that of {other}."


def _on_diversity(report: Report) -> Iterator[str]:
    correlation = report.diversity.mean_error_correlation if report.diversity else None
    if correlation is not None and correlation >= SAME_MISTAKES:
        yield (
            f"The members make the same mistakes (error correlation {correlation:.2f}). "
            "More of the same kinds will add little."
        )
    elif correlation is not None and correlation <= DIFFERENT_MISTAKES:
        yield f"The members make different mistakes (error correlation {correlation:.2f})."


def _on_columns(report: Report, leak: str | None) -> Iterator[str]:
    if leak is not None:
        yield f"The column {quoted(leak)} predicts the target almost alone: check for a leak."
    elif len(report.importances) > 1:
        top = report.importances[0]
        if top.importance > 3 * top.standard_error:
            yield f"Shuffling the column {quoted(top.column)} changes the model's results most."


def _on_growth(report: Report) -> Iterator[str]:
    measure, gain = report.measure, report.gain
    if len(report.growth) < 3 or measure is None or gain is None:
        return
    errors = {stage.members: stage.held_out[measure] or 0 for stage in report.growth}
    *_, before, last = errors
    best = min(errors, key=errors.__getitem__)
    # A change counts if it is large both for this error and for the problem.
    clear = CLEAR * max(2 * errors[last], gain.constant[measure] or 0)
    if errors[last] - errors[best] > clear:
        yield f"The held-out {MEASURES[measure]} was lowest after {best} of {last} members."
    elif last >= 10 and errors[before] - errors[last] > clear:
        yield f"The held-out {MEASURES[measure]} was still falling at {last} members: try more."


def _on_probabilities(report: Report) -> Iterator[str]:
    if (bins := report.reliability) is None:
        return
    error = np.average(np.abs(np.subtract(bins.predicted, bins.observed)), weights=bins.rows)
    if error > MISCALIBRATED:
        yield (
            f"Probabilities are {100 * error:.0f} points off the observed frequencies on average. "
            "Trust their order more than their values."
        )


def _on_abstentions(report: Report) -> Iterator[str]:
    if report.confusion and (rows := sum(report.confusion.abstained)):
        yield f"No class won a majority on {rows:,} of the held-out rows; they count as errors."


def _percent(share: float) -> str:
    return f"{share:.0%}" if share < 0.995 else "over 99%"
