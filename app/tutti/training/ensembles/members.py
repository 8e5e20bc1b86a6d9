"""Fit the members of a vote, a blend or a stack: on shared folds, on all rows, or both."""

import math
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from tutti.model.ensembles.voting import VotingEnsemble
from tutti.model.features.derived import share_features
from tutti.model.node import Decision, Node
from tutti.spec.ensembles import AdaBoost, Auto, Bagging, Blending, Spec, Stacking, Voting
from tutti.spec.external import ColumnMember, VersionMember
from tutti.training.core.context import FitContext
from tutti.training.core.data import TrainingSet
from tutti.training.core.fitted import Fitted
from tutti.training.parallel import (
    FitResult,
    FitTask,
    run_fits,
    run_fits_until_deadline,
    stagger_deadlines,
)
from tutti.training.postprocess.imbalance import reweights_classes
from tutti.training.validation.cv_plan import ALL_ROWS, CvPlan

# The share of the remaining time reserved for each member yet to be fitted, up to half in all.
RESERVED_SHARE = 0.25
NO_FOLDS_NOTE = "Too few rows could be held out to weigh the members, so they count equally."


@dataclass(frozen=True, eq=False)
class FittedMember:
    """One member of a vote, blend or stack, with its fold models and out-of-fold predictions."""

    spec: Spec
    """Named, and resolved as far as all of its fits agree."""
    node: Node
    """Fitted on all rows, or else the average of `fold_nodes`."""
    fold_nodes: tuple[Node, ...] = ()
    predictions: Decision | None = None
    """Out-of-fold predictions for the rows `cv.held_out`; None where there are no folds."""
    truncated: bool = False
    notes: tuple[str, ...] = ()
    seconds: float = 0.0
    repeatable: bool = True
    """False if the deadline stopped its fits at different points, which no one spec describes."""

    @property
    def name(self) -> str:
        """The member's name, unique within its ensemble."""
        return self.spec.name or self.spec.kind

    @property
    def out_of_fold(self) -> Decision:
        """`predictions`, for callers that know there are folds."""
        assert self.predictions is not None
        return self.predictions


def _with_unique_names(specs: Sequence[Spec]) -> list[Spec]:
    """Give each spec without a name one that no other has."""
    taken = {spec.name for spec in specs}
    uses: Counter[str] = Counter()
    result = []
    for spec in specs:
        name, stem = spec.name, _default_name(spec)
        while name is None or (spec.name is None and name in taken):
            uses[stem] += 1
            name = stem if uses[stem] == 1 else f"{stem}_{uses[stem]}"
        taken.add(name)
        result.append(spec.model_copy(update={"name": name}))
    return result


def _default_name(spec: Spec) -> str:
    if isinstance(spec, VersionMember):
        return f"{spec.model}@{spec.version}"
    if isinstance(spec, ColumnMember) and isinstance(spec.column, str):
        return spec.column[:190] or spec.kind
    return spec.kind


def member_context(spec: Spec, context: FitContext, fold: int) -> FitContext:
    """Return the context for one member's fit on one fold.

    Seeds follow a member's name, not its place, so dropping one member changes no other.
    """
    return context.child(seed=zlib.crc32(f"{context.seed} {spec.name!a} {fold}".encode()) >> 1)


def fit_members(
    specs: Sequence[Spec], cv: CvPlan, context: FitContext, *, refit: bool
) -> list[FittedMember]:
    """Fit each spec on each fold of `cv`, and on all rows if `refit` or if there are no folds.

    Without a deadline, all fits run side by side. With one, members go in order: those that it
    leaves unfinished are cut short or dropped, but one is always kept.
    """
    tasks = [_tasks(spec, cv, context, refit) for spec in _with_unique_names(specs)]
    if context.deadline == math.inf:
        remaining = iter(run_fits([task for its_tasks in tasks for task in its_tasks], context))
        return [
            _merge_fits(its_tasks, [next(remaining) for _ in its_tasks], cv, context)
            for its_tasks in tasks
        ]

    members: list[FittedMember] = []
    for index, its_tasks in enumerate(tasks):
        if members and context.out_of_time:
            break
        waiting = len(tasks) - 1 - index
        budget = context.child().with_time_share(max(0.5, 1 - RESERVED_SHARE * waiting))
        if members or waiting:
            results = run_fits_until_deadline(its_tasks, budget, at_least=1)
        else:
            results = run_fits(stagger_deadlines(its_tasks, budget), budget)
        if len(results) == len(its_tasks) and all(map(_predicted_all, its_tasks, results)):
            members.append(_merge_fits(its_tasks, results, cv, context))
        context.report((index + 1) / len(tasks))
    return [member for member in members if member.repeatable] or members[:1]


def _predicted_all(task: FitTask, result: FitResult) -> bool:
    rows, predictions = task.test_rows, result.predictions
    return rows is None or (predictions is not None and len(predictions.labels) == len(rows))


def _tasks(spec: Spec, cv: CvPlan, context: FitContext, refit: bool) -> list[FitTask]:
    """Return one member's fits. The one on all rows, if any, comes first: it is the longest."""

    def task(fold: int) -> FitTask:
        test_rows = None if fold == ALL_ROWS else cv.data.rows[cv.folds[fold].test]
        return FitTask(spec, cv.training_set(fold), member_context(spec, context, fold), test_rows)

    on_folds = [task(fold) for fold in range(len(cv.folds))]
    return on_folds if on_folds and not refit else [task(ALL_ROWS), *on_folds]


def _merge_fits(
    tasks: list[FitTask], results: list[FitResult], cv: CvPlan, context: FitContext
) -> FittedMember:
    """Gather the results of one member's tasks, and find one spec that describes them all."""
    fits = [result.fitted for result in results]
    predictions = [result.predictions for result in results if result.predictions is not None]
    refits = len(fits) - len(predictions)
    truncated = any(fitted.truncated for fitted in fits)
    # What a fit resolves can depend on its rows, so a spec that several fits share stays as given.
    spec, nodes, repeatable = tasks[0].spec, [fitted.node for fitted in fits], True
    if len(fits) == 1 or isinstance(spec, Auto):
        spec = fits[0].spec.model_copy(update={"name": spec.name})
    # A search that was cut short still ends with a whole ensemble and its spec.
    if truncated and len(fits) > 1 and not isinstance(spec, Auto):
        repeatable = _truncation_is_reproducible(spec, fits, cv.data)
        if spec.traits.truncatable:
            # Each fit got as far as its time allowed. Cut to one length, one spec describes them.
            size = min(fitted.node.size for fitted in fits if fitted.truncated)
            spec = spec.model_copy(update={"n_estimators": size})
            nodes = [fitted.node_capped_at(size) for fitted in fits]
            predictions = cv.predict_folds(nodes[refits:], context)
    return FittedMember(
        spec,
        nodes[0] if refits else average_fold_nodes(nodes, cv),
        fold_nodes=tuple(nodes[refits:]),
        predictions=cv.merge_folds(predictions) if predictions else None,
        truncated=truncated,
        notes=fits[0].notes,
        seconds=sum(result.seconds for result in results),
        repeatable=repeatable,
    )


def _truncation_is_reproducible(spec: Spec, fits: list[Fitted], data: TrainingSet) -> bool:
    """Whether the first members of a longer fit are exactly what a shorter fit would give.

    They are not where probabilities were corrected for the whole length, as AdaBoost's are.
    """
    if not spec.traits.truncatable or reweights_classes(spec, data):
        return False
    if isinstance(spec, AdaBoost) and data.classifies:
        return False
    # A fit that ends with one member of any kind may have cut that member short too.
    lone = any(fitted.truncated and fitted.node.size == 1 for fitted in fits)
    return not (lone and isinstance(spec, Bagging | AdaBoost))


def average_fold_nodes(fold_nodes: Sequence[Node], cv: CvPlan) -> Node:
    """Return the node that stands in for a refit: the average of the scored folds' nodes."""
    scored = list(fold_nodes[cv.warm_up_folds :])
    return scored[0] if len(scored) == 1 else VotingEnsemble.of(scored, "fold")


def ensemble_result(
    node: Node,
    spec: Voting | Blending | Stacking,
    members: Sequence[FittedMember],
    *,
    notes: Sequence[str] = (),
    truncated: bool = False,
) -> Fitted:
    """Return `node` with the members' resolved specs and notes, noting any dropped members."""
    all_notes = [*dict.fromkeys(note for member in members for note in member.notes)]
    if dropped := len(spec.members) - len(members):
        all_notes.append(
            f"The time limit left no room for {dropped} of {len(spec.members)} members."
        )
    if not all(member.repeatable for member in members):
        all_notes.append(
            "The time limit stopped a member's fits at different points, so the resolved spec "
            "gives a similar model and not the same one."
        )
    resolved = spec.model_copy(update={"members": [member.spec for member in members]})
    truncated = truncated or dropped > 0 or any(member.truncated for member in members)
    return Fitted(share_features(node), resolved, truncated, (*all_notes, *notes))
