"""Resolve the external members, `version` and `column`, which are used and not fitted."""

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
from tutti.spec.ensembles import LearnedEnsemble, Spec, map_children, walk
from tutti.spec.external import ColumnMember, VersionMember
from tutti.spec.labels import class_order

VersionLoader = Callable[[str, int | None], tuple[int, Model]]
"""Loads a model's numbered version, or its live one."""

MIN_UNSEEN_ROWS = 10
UNKNOWN_ROWS = (
    "An imported member does not record its training rows. If it was fitted on any of these, its "
    "weight and the scores are too high."
)


def external_key(spec: ColumnMember | VersionMember) -> str:
    """Return a key that is the same for members with the same source, whatever their names."""
    return spec.model_dump_json(exclude={"name"})


def pin_versions(spec: Spec, versions: VersionLoader) -> Spec:
    """Return `spec` with a number for each `version` member that names the live version."""
    if isinstance(spec, VersionMember):
        return spec.model_copy(update={"version": versions(spec.model, spec.version)[0]})
    return map_children(spec, lambda child: pin_versions(child, versions))


def resolve_external_members(
    request: LearningTask,
    spec: Spec,
    table: Table,
    selected: SelectedRows,
    target: Target,
    versions: VersionLoader,
) -> tuple[dict[str, PredictionColumns | Model], list[str]]:
    """Load and check each external member's source. Return them by `external_key`, and notes."""
    external: dict[str, PredictionColumns | Model] = {}
    unseen: dict[str, Mask] = {}
    for pointer, inner in walk(spec):
        if isinstance(inner, ColumnMember):
            source = read_prediction_columns(inner, table, selected, target, f"{pointer}/column")
            external[external_key(inner)] = source
        elif isinstance(inner, VersionMember) and external_key(inner) not in external:
            model = external[external_key(inner)] = versions(inner.model, inner.version)[1]
            _check_version(inner, model, target, pointer)
            x = model.encoder.encode_table(table).x.take(selected.positions, axis=0)
            unseen[external_key(inner)] = model.unseen_mask(x, target.y)
    if any(c.name == request.target for each in external.values() for c in each.encoder.columns):
        detail = f"A member reads {quoted(request.target)}, which is the target. Leave it out."
        raise TuttiError(Code.INVALID_SPEC, detail, "/ensemble")
    if request.positive is None:
        columns = [each for each in external.values() if isinstance(each, PredictionColumns)]
        check_direction(columns, table, selected, target)
    notes = [*_unseen_notes(spec, unseen)] if target.task != "anomaly" else []
    if any(isinstance(each, Model) and not each.fitted_rows for each in external.values()):
        notes.append(UNKNOWN_ROWS)
    return external, notes


def _check_version(spec: VersionMember, model: Model, target: Target, pointer: str) -> None:
    theirs = model.card.classes or []
    order = class_order(theirs, target.classes)
    # The hashes of a version's rows cover their classes' positions. An imported one has none.
    if (
        model.card.task != target.task
        or order is None
        or (model.fitted_rows and order != sorted(order))
    ):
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
    """Note the rows that version members were fitted on, and refuse if too few are left."""
    for pointer, outer in walk(spec):
        masks = [unseen[external_key(s)] for _, s in walk(outer) if isinstance(s, VersionMember)]
        if not masks:
            continue
        rows, fresh = len(masks[0]), np.count_nonzero(np.all(masks, axis=0))
        if isinstance(outer, LearnedEnsemble) and fresh < min(rows, MIN_UNSEEN_ROWS):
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
