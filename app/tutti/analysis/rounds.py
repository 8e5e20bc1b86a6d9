"""What the analyses that refit many times have in common."""

from collections.abc import Iterator
from itertools import islice

from tutti.errors import Code, TuttiError
from tutti.training.fit import Outcome, Trial, run
from tutti.training.sample import Sample
from tutti.training.splits import Fold, holdout


def in_batches(trials: Iterator[Trial], count: int, within: Sample) -> Iterator[Outcome]:
    """Run `count` trials a few at a time, so that only a few fitted models exist at once."""
    size = 2 * (within.crew.width if within.crew else 1)
    for done in range(0, count, size):
        yield from run(list(islice(trials, size)), within.part())
        within.report(min(1, (done + size) / count))


def split_or_refuse(sample: Sample, test_share: float) -> Fold:
    if (fold := holdout(sample, test_share)) is None:
        raise TuttiError(
            Code.INVALID_REQUEST,
            f"This analysis holds rows out, but the {len(sample):,} usable rows cannot be split. "
            "Use a dataset with more rows, groups or times.",
            "/dataset",
        )
    return fold
