"""Fit the members of a vote, a blend or a stack: on shared folds, on all rows, or both."""

import math
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from tutti.model.ensembles.voting import VotingEnsemble
from tutti.model.node import Decision, Node
from tutti.spec.ensembles import AdaBoost, Auto, Bagging, ColumnMember, Spec, VersionMember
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

# What each waiting member is sure to be left of the time limit, so that one cannot starve the rest.
RESERVED_SHARE = 0.25


@dataclass(frozen=True, eq=False)
class FittedMember:
    spec: Spec
    """Named, and resolved as far as all of its fits agree."""
    node: Node
    fold_nodes: tuple[Node, ...] = ()
    predictions: Decision | None = None
    """Out-of-fold predictions for the schedule's held-out rows."""
    truncated: bool = False
    notes: tuple[str, ...] = ()
    seconds: float = 0.0
    repeatable: bool = True
    """False if the deadline stopped its fits at different points, which no one spec describes."""

    @property
    def name(self) -> str:
        return self.spec.name or self.spec.kind

    @property
    def out_of_fold(self) -> Decision:
        assert self.predictions is not None
        return self.predictions


def named(specs: Sequence[Spec]) -> list[Spec]:
    """Give each spec without a name one that no other has."""
    taken = {spec.name for spec in specs}
    uses: Counter[str] = Counter()
    result = []
    for spec in specs:
        name, stem = spec.name, _stem(spec)
        while name is None or (spec.name is None and name in taken):
            uses[stem] += 1
            name = stem if uses[stem] == 1 else f"{stem}_{uses[stem]}"
        taken.add(name)
        result.append(spec.model_copy(update={"name": name}))
    return result


def _stem(spec: Spec) -> str:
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
    specs: Sequence[Spec], schedule: CvPlan, context: FitContext, *, refit: bool
) -> list[FittedMember]:
    """Members that the deadline leaves unfinished are cut short or dropped, but one is kept."""
    tasks = [_tasks(spec, schedule, context, refit) for spec in named(specs)]
    if context.deadline == math.inf:
        remaining = iter(run_fits([task for own in tasks for task in own], context))
        return [_member(own, [next(remaining) for _ in own], schedule, context) for own in tasks]

    members: list[FittedMember] = []
    for index, own in enumerate(tasks):
        if members and context.out_of_time:
            break
        waiting = len(tasks) - 1 - index
        turn = context.child().with_time_share(max(0.5, 1 - RESERVED_SHARE * waiting))
        if members or waiting:
            results = run_fits_until_deadline(own, turn, at_least=1)
        else:
            results = run_fits(stagger_deadlines(own, turn), turn)
        if len(results) == len(own) and all(map(_answered_all, own, results)):
            members.append(_member(own, results, schedule, context))
        context.report((index + 1) / len(tasks))
    return [member for member in members if member.repeatable] or members[:1]


def _answered_all(task: FitTask, result: FitResult) -> bool:
    asked, answers = task.test_rows, result.predictions
    return asked is None or (answers is not None and len(answers.labels) == len(asked))


def _tasks(spec: Spec, schedule: CvPlan, context: FitContext, refit: bool) -> list[FitTask]:
    """The fit on all rows, if there is one, comes first: it is the longest."""
    on_folds = [
        FitTask(
            spec,
            schedule.training_set(turn),
            member_context(spec, context, turn),
            schedule.data.rows[fold.test],
        )
        for turn, fold in enumerate(schedule.folds)
    ]
    if on_folds and not refit:
        return on_folds
    return [
        FitTask(spec, schedule.training_set(ALL_ROWS), member_context(spec, context, ALL_ROWS)),
        *on_folds,
    ]


def _member(
    tasks: list[FitTask], results: list[FitResult], schedule: CvPlan, context: FitContext
) -> FittedMember:
    fits = [result.fitted for result in results]
    answers = [result.predictions for result in results if result.predictions is not None]
    refits = len(fits) - len(answers)
    truncated = any(fitted.truncated for fitted in fits)
    # What a fit resolves can depend on its rows, so a spec that several fits share stays as given.
    spec, nodes, repeatable = tasks[0].spec, [fitted.node for fitted in fits], True
    if len(fits) == 1 or isinstance(spec, Auto):
        spec = fits[0].spec.model_copy(update={"name": spec.name})
    # A search that was cut short still ends with a whole ensemble and its spec.
    if truncated and len(fits) > 1 and not isinstance(spec, Auto):
        repeatable = _prefix_repeats(spec, fits, schedule.data)
        if spec.traits.truncatable:
            # Each fit got as far as its time allowed. Cut to one length, one spec describes them.
            size = min(fitted.node.size for fitted in fits if fitted.truncated)
            spec = spec.model_copy(update={"n_estimators": size})
            nodes = [fitted.node_capped_at(size) for fitted in fits]
            answers = schedule.predict_folds(nodes[refits:], context)
    return FittedMember(
        spec,
        nodes[0] if refits else average_fold_nodes(nodes, schedule),
        fold_nodes=tuple(nodes[refits:]),
        predictions=schedule.merge_folds(answers) if answers else None,
        truncated=truncated,
        notes=fits[0].notes,
        seconds=sum(result.seconds for result in results),
        repeatable=repeatable,
    )


def _prefix_repeats(spec: Spec, fits: list[Fitted], data: TrainingSet) -> bool:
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


def average_fold_nodes(fold_nodes: Sequence[Node], schedule: CvPlan) -> Node:
    scored = list(fold_nodes[schedule.warm_up_folds :])
    return scored[0] if len(scored) == 1 else VotingEnsemble.of(scored, "fold")


def notes_of(members: Sequence[FittedMember], asked_for: int) -> tuple[str, ...]:
    notes = [*dict.fromkeys(note for member in members for note in member.notes)]
    if dropped := asked_for - len(members):
        notes.append(f"The time limit left no room for {dropped} of {asked_for} members.")
    if not all(member.repeatable for member in members):
        notes.append(
            "The time limit stopped a member's fits at different points, so the resolved spec "
            "gives a similar model and not the same one."
        )
    return tuple(notes)


def cut_short(members: Sequence[FittedMember], asked_for: int) -> bool:
    return len(members) < asked_for or any(member.truncated for member in members)
