"""Resolve the members that are somebody else's work: `version` and `column`."""

from collections.abc import Callable, Iterator

import numpy as np

from tutti.arrays import Mask
from tutti.data.table import Table
from tutti.errors import Code, TuttiError, listed, quoted
from tutti.model.model import Model
from tutti.planning.column_members import (
    PredictionColumns,
    check_direction,
    read_prediction_columns,
)
from tutti.planning.rows import SelectedRows
from tutti.planning.target import Target
from tutti.schemas.training import LearningTask
from tutti.spec.ensembles import (
    ColumnMember,
    LearnedEnsemble,
    Spec,
    VersionMember,
    map_children,
    walk,
)
from tutti.spec.labels import match_class

VersionLoader = Callable[[str, int | None], tuple[int, Model]]
"""Gives a model's numbered version, or its live one."""

FEWEST_UNSEEN_ROWS = 10


def external_key(spec: ColumnMember | VersionMember) -> str:
    return spec.model_dump_json(exclude={"name"})


def pin_versions(spec: Spec, versions: VersionLoader) -> Spec:
    if isinstance(spec, VersionMember):
        return spec.model_copy(update={"version": versions(spec.model, spec.version)[0]})
    return map_children(spec, lambda child: pin_versions(child, versions))


def resolve_external_members(
    question: LearningTask,
    spec: Spec,
    table: Table,
    used: SelectedRows,
    target: Target,
    versions: VersionLoader,
) -> tuple[dict[str, PredictionColumns | Model], list[str]]:
    borrowed: dict[str, PredictionColumns | Model] = {}
    unseen: dict[str, Mask] = {}
    for pointer, inner in walk(spec):
        if isinstance(inner, ColumnMember):
            borrowed[external_key(inner)] = read_prediction_columns(
                inner, table, used, target, f"{pointer}/column"
            )
        elif isinstance(inner, VersionMember) and external_key(inner) not in borrowed:
            model = borrowed[external_key(inner)] = versions(inner.model, inner.version)[1]
            _check_version(inner, model, target, pointer)
            x = model.encoder.encode_table(table).x.take(used.positions, axis=0)
            unseen[external_key(inner)] = model.unseen_mask(x, target.y)
    if any(
        question.target == c.name for source in borrowed.values() for c in source.encoder.columns
    ):
        detail = f"A member reads {quoted(question.target)}, which is the target. Leave it out."
        raise TuttiError(Code.INVALID_SPEC, detail, "/ensemble")
    if question.positive is None:
        check_direction(
            [s for s in borrowed.values() if isinstance(s, PredictionColumns)], table, used, target
        )
    return borrowed, [*_unseen_notes(spec, unseen)] if target.task != "anomaly" else []


def _check_version(spec: VersionMember, model: Model, target: Target, pointer: str) -> None:
    theirs = model.card.classes or []
    places = [match_class(label, target.classes) for label in theirs]
    if model.card.task != target.task or places != list(range(len(target.classes))):
        does, wanted = (
            f"{task} of {listed(classes)}" if task == "classification" else task
            for task, classes in ((model.card.task, theirs), (target.task, target.classes))
        )
        raise TuttiError(
            Code.INVALID_SPEC,
            f"Version {spec.version} of {quoted(spec.model)} does {does}, but this job does "
            f"{wanted}. Use a version with the same task and classes.",
            pointer,
        )


def _unseen_notes(spec: Spec, unseen: dict[str, Mask]) -> Iterator[str]:
    for pointer, outer in walk(spec):
        masks = [unseen[external_key(s)] for _, s in walk(outer) if isinstance(s, VersionMember)]
        if not masks:
            continue
        rows, fresh = len(masks[0]), np.count_nonzero(np.all(masks, axis=0))
        if isinstance(outer, LearnedEnsemble) and fresh < min(rows, FEWEST_UNSEEN_ROWS):
            raise TuttiError(
                Code.INVALID_SPEC,
                f"The version members were fitted on {rows - fresh} of these {rows} rows, which "
                "leaves too few to weigh them fairly. Use a dataset with new rows, or 'voting'.",
                pointer,
            )
        if outer is spec and fresh < rows:
            yield (
                f"The version members were fitted on {rows - fresh} of these {rows} rows, so only "
                f"the other {fresh} weigh and score the ensemble."
            )
