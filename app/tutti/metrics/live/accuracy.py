"""Each version's scores on the outcomes of its logged predictions."""

import math
from collections.abc import Iterator, Mapping
from datetime import date, timedelta

from tutti.metrics.live.comparison import compare, main_metric
from tutti.metrics.live.files import LogFiles
from tutti.metrics.live.join import DAY, Outcomes, ScoredRows, join
from tutti.metrics.row_losses import finite_or_none
from tutti.metrics.scores import as_loss
from tutti.schemas.card import ModelCard
from tutti.schemas.outcomes import DayAccuracy, LiveError, VersionAccuracy

RECENT_DAYS = 7
EPOCH = date(1970, 1, 1)

Cards = Mapping[int, ModelCard]


def accuracy(files: LogFiles, cards: Cards, live_version: int | None) -> list[VersionAccuracy]:
    """Score the versions in `cards`, in all and by day, and compare each with the live one."""
    live_first = dict(sorted(cards.items(), key=lambda item: item[0] != live_version))
    live, entries = None, []
    for version, card, rows, counts in _joined(files, live_first):
        comparison = None
        if version == live_version:
            live = rows
        elif live and live_version and _target(card) == _target(cards[live_version]):
            comparison = compare(rows, live, live_version, cards[live_version])
        day_of = rows.at // DAY
        days = [
            DayAccuracy(
                day=EPOCH + timedelta(day),
                rows=count,
                metrics=rows.take(day_of == day).score(card),
            )
            for day, count in counts.items()
        ]
        entries.append(
            VersionAccuracy(
                version=version,
                rows=sum(counts.values()),
                scored_rows=len(rows),
                metrics=rows.score(card),
                expected_metrics=card.metrics,
                days=days,
                comparison=comparison,
            )
        )
    return sorted(entries, key=lambda entry: entry.version)


def recent_errors(model: str, files: LogFiles, cards: Cards) -> list[LiveError]:
    """Return each version's error in the week up to its latest prediction that has an outcome.

    The week does not end now, because outcomes may take longer than that to arrive.
    """
    errors = []
    for version, card, rows, _ in _joined(files, cards):
        metric = main_metric(card)
        recent = rows.take(rows.at > rows.at.max(initial=0) - RECENT_DAYS * DAY)
        if math.isfinite(error := recent.loss(metric, card)):
            expected = finite_or_none(as_loss(metric, card.metrics.get(metric)))
            errors.append(
                LiveError(
                    model=model, version=version, metric=metric, error=error, expected=expected
                )
            )
    return errors


def _joined(
    files: LogFiles, cards: Cards
) -> Iterator[tuple[int, ModelCard, ScoredRows, dict[int, int]]]:
    """Join one version at a time, and read the outcomes again only for another target."""
    outcomes, target = None, None
    for version, card in cards.items():
        if version in files.predictions and card.target is not None:
            if outcomes is None or target != _target(card):
                outcomes, target = Outcomes.read(files, card), _target(card)
            yield version, card, *join(outcomes, files, version, card)


def _target(card: ModelCard) -> object:
    return card.target, card.classes, card.quantiles
