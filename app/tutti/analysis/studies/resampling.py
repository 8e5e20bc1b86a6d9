"""Splitting and refitting, for the studies that fit many times."""

from collections.abc import Iterator
from itertools import islice

from tutti.errors import Code, TuttiError
from tutti.training.core.context import FitContext
from tutti.training.core.data import TrainingSet
from tutti.training.parallel import FitResult, FitTask, run_fits
from tutti.training.validation.splits import Fold, holdout


def in_batches(tasks: Iterator[FitTask], count: int, context: FitContext) -> Iterator[FitResult]:
    """Run `count` fits a few at a time, so that only a few fitted models exist at once."""
    size = 2 * context.concurrency
    for done in range(0, count, size):
        yield from run_fits(list(islice(tasks, size)), context.child())
        context.report(min(1, (done + size) / count))


def split_or_refuse(data: TrainingSet, test_share: float, seed: int) -> Fold:
    """Return a holdout split, or raise if the rows are too few for one."""
    if (fold := holdout(data, test_share, seed)) is None:
        raise TuttiError(
            Code.INVALID_REQUEST,
            f"This analysis holds rows out, but the {len(data):,} usable rows cannot be split. "
            "Use a dataset with more rows, groups or times.",
            "/dataset",
        )
    return fold
