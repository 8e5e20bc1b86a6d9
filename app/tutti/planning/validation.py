"""Decide how rows are held out. The choice never looks at the spec, so jobs compare fairly."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tutti.errors import Code, TuttiError, listed
from tutti.planning.rows import SelectedRows
from tutti.planning.target import Target
from tutti.schemas.training import Validation

DEFAULT_FOLDS = 5
DEFAULT_FRACTION = 0.2
MAX_ROWS_FOR_FOLDS = 200_000


@dataclass(frozen=True)
class ValidationScheme:
    """K-fold cross-validation, unless `holdout` gives the share of one held-out part."""

    folds: int = DEFAULT_FOLDS
    holdout: float | None = None
    explicit: bool = False
    """Whether the user chose it. If not, a method may be scored on its own folds or bags."""

    def overridden(self, folds: int | None, holdout: float | None) -> "ValidationScheme":
        """Return the scheme of a blend or stack: its own fields if it sets any, or else this."""
        return (
            self
            if folds is None and holdout is None
            else ValidationScheme(folds or self.folds, holdout)
        )


def choose_scheme(validation: Validation, rows: int) -> ValidationScheme:
    """Return the scheme asked for, or else five folds, or one holdout for a large table."""
    method, folds, fraction = validation.method, validation.folds, validation.fraction
    if folds is not None and (method in ("holdout", "none") or fraction is not None):
        raise _misplaced("folds", "kfold")
    if fraction is not None and method in ("kfold", "none"):
        raise _misplaced("fraction", "holdout")
    if method == "kfold" or folds is not None:
        return ValidationScheme(folds or DEFAULT_FOLDS, explicit=True)
    if method == "holdout" or fraction is not None:
        return ValidationScheme(holdout=fraction or DEFAULT_FRACTION, explicit=True)
    return ValidationScheme(holdout=DEFAULT_FRACTION if rows > MAX_ROWS_FOR_FOLDS else None)


def _misplaced(field: str, method: str) -> TuttiError:
    return TuttiError(
        Code.INVALID_REQUEST,
        f"'{field}' belongs to the validation method '{method}' alone. "
        "Leave it out, or use that method.",
        f"/validation/{field}",
    )


def fold_notes(scheme: ValidationScheme, selected: SelectedRows, target: Target) -> Iterator[str]:
    """Yield a note wherever the rows do not allow the folds that were asked for."""
    if target.task == "anomaly":
        return
    folds = 2 if scheme.holdout else scheme.folds
    if selected.times is not None:
        units, noun = len(np.unique(selected.times)) - 1, "later times"
    elif selected.groups is not None:
        units, noun = len(np.unique(selected.groups)), "groups"
    else:
        units, noun = len(selected.positions), "rows"
    if units < folds and not scheme.holdout:
        yield f"There are only {units} {noun}, so there are at most {units} folds, not {folds}."
    scarce = [
        label for label, rows in zip(target.classes, target.counts, strict=False) if rows < folds
    ]
    if scarce and target.task == "classification":
        yield (
            f"Classes with fewer than {folds} rows ({listed(scarce)}) are spread over as many "
            "folds as they can fill. They keep their probability columns, but their scores rest "
            "on few rows."
        )
