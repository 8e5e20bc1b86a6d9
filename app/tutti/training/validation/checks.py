"""Check whether random folds suit a table, and validate forward in time where they do not."""

from dataclasses import dataclass, replace

from tutti.data.table import Table
from tutti.errors import quoted
from tutti.planning import Plan
from tutti.planning.structure import Timeline, find_entities, find_timeline
from tutti.schemas.card import ValidationCheck
from tutti.schemas.training import LearningTask, Validation
from tutti.training.core.data import TrainingSet
from tutti.training.validation.probe import on_later_rows, on_new_entities

MIN_ROWS = 60


@dataclass(frozen=True, eq=False)
class CheckedValidation:
    """The validation that a job uses, the training set that follows it, and the evidence."""

    data: TrainingSet
    validation: Validation
    checks: tuple[ValidationCheck, ...] = ()
    notes: tuple[str, ...] = ()
    findings: tuple[str, ...] = ()
    """The notes that a report opens with."""

    def saying(self, note: str, *, finding: bool = True) -> "CheckedValidation":
        """Return this with one more note, which is also a finding unless told otherwise."""
        findings = (*self.findings, note) if finding else self.findings
        return replace(self, notes=(*self.notes, note), findings=findings)


def check_validation(
    plan: Plan[LearningTask], table: Table, data: TrainingSet
) -> CheckedValidation:
    """Probe the time and the entities that the request does not name.

    Only a default validation is changed, and only to time. Whether the model will meet new entities
    or known ones is not in the table, so that is left to the user.
    """
    request, asked = plan.request, plan.request.validation
    result = CheckedValidation(data, asked)
    if (
        asked.method == "none"
        or plan.task == "anomaly"
        or len(data) < MIN_ROWS
        or not plan.features
    ):
        return result
    if copies := len(data) - int(data.units.max()) - 1:
        note = f"Copies of a row are held out together; the table has {copies:,}."
        result = result.saying(note, finding=False)
    columns = [c for c in table.columns if c.name not in (request.target, request.weight)]
    entities = find_entities(table, columns, plan.rows)

    if asked.time is None and (timeline := find_timeline(table, columns, plan.rows, entities)):
        later = on_later_rows(
            data, timeline.ranks, entities[0].ranks if entities else None, request.seed
        )
        check = ValidationCheck(kind="time", column=timeline.columns[0], error_ratio=later.value)
        result = replace(result, checks=(check,))
        if later.clear:
            result = _with_harder_future(result, timeline, later.value)

    if asked.group is None:
        ratios = [(on_new_entities(data, ranks, request.seed), name) for name, ranks in entities]
        for new, name in sorted(ratios, reverse=True):
            check = ValidationCheck(kind="group", column=name, error_ratio=new.value)
            result = replace(result, checks=(*result.checks, check))
            if new.clear:
                result = result.saying(
                    f"On new values of {quoted(name)}, {_error_is(new.value)}. The scores hold for "
                    f"known values. To score for new ones, set validation.group to {quoted(name)}."
                )
    return result


def _with_harder_future(
    result: CheckedValidation, timeline: Timeline, ratio: float
) -> CheckedValidation:
    """Switch to forward folds if the rows are in order and the user chose nothing; else say so."""
    names, data = timeline.columns, result.data
    harder = f"On later rows by {' and '.join(map(quoted, names))}, {_error_is(ratio)}."
    if not timeline.ordered or result.validation != Validation():
        advice = "The scores do not hold for the future. For those that do, set validation.time."
        # A date that the rows do not follow is as often a mere attribute of them.
        return result.saying(f"{harder} {advice}", finding=timeline.ordered)
    table = replace(data.table, times=timeline.ranks, time_column=names[0])
    validation = Validation(time=names if len(names) > 1 else names[0])
    return replace(result, data=replace(data, table=table), validation=validation).saying(
        f"{harder} The rows are in that order, so the job was validated forward in time. "
        "For random folds, set validation.method to 'kfold'."
    )


def _error_is(ratio: float) -> str:
    return f"the error is about {ratio:.1f} times that under random folds"
