"""Fit the members of a vote, a blend or a stack: on shared folds, on all rows, or both."""

import math
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from tutti.runtime.committee import Vote
from tutti.runtime.node import Decision, Node
from tutti.spec.ensembles import AdaBoost, Auto, Bagging, ColumnMember, Spec, VersionMember
from tutti.training.fit import Outcome, Trial, in_turns, run, run_while_time_lasts
from tutti.training.imbalance import is_tilted
from tutti.training.sample import Fitted, Sample
from tutti.training.schedule import WHOLE, Schedule

# What each waiting member is sure to be left of the time limit, so that one cannot starve the rest.
RESERVED_SHARE = 0.25
PREFIX_KINDS = ("random_forest", "extra_trees", "bagging", "adaboost", "gradient_boosting")


@dataclass(frozen=True, eq=False)
class Member:
    spec: Spec
    """Named, and resolved as far as all of its fits agree."""
    node: Node
    fold_nodes: tuple[Node, ...] = ()
    answers: Decision | None = None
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
    def held_out(self) -> Decision:
        assert self.answers is not None
        return self.answers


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


def seeded(spec: Spec, schedule: Schedule, turn: int) -> Sample:
    """Seeds follow a member's name, not its place, so dropping one member changes no other."""
    seed = zlib.crc32(f"{schedule.sample.seed} {spec.name!a} {turn}".encode()) >> 1
    return replace(schedule.learning(turn), seed=seed)


def fit_members(specs: Sequence[Spec], schedule: Schedule, *, refit: bool) -> list[Member]:
    """Members that the deadline leaves unfinished are cut short or dropped, but one is kept."""
    sample = schedule.sample
    trials = [_trials(spec, schedule, refit) for spec in named(specs)]
    if sample.deadline == math.inf:
        outcomes = iter(run([trial for own in trials for trial in own], sample))
        return [_member(own, [next(outcomes) for _ in own], schedule) for own in trials]

    members: list[Member] = []
    for index, own in enumerate(trials):
        if members and sample.out_of_time:
            break
        waiting = len(trials) - 1 - index
        turn = sample.part().within(max(0.5, 1 - RESERVED_SHARE * waiting))
        if members or waiting:
            results = run_while_time_lasts(own, turn, least=1)
        else:
            results = run(in_turns(own, turn), turn)
        if len(results) == len(own) and all(map(_answered_all, own, results)):
            members.append(_member(own, results, schedule))
        sample.report((index + 1) / len(trials))
    return [member for member in members if member.repeatable] or members[:1]


def _answered_all(trial: Trial, outcome: Outcome) -> bool:
    asked, answers = trial.asked, outcome.answers
    return asked is None or (answers is not None and len(answers.labels) == len(asked))


def _trials(spec: Spec, schedule: Schedule, refit: bool) -> list[Trial]:
    """The fit on all rows, if there is one, comes first: it is the longest."""
    on_folds = [
        Trial(spec, seeded(spec, schedule, turn), schedule.sample.rows[fold.test])
        for turn, fold in enumerate(schedule.folds)
    ]
    if on_folds and not refit:
        return on_folds
    return [Trial(spec, seeded(spec, schedule, WHOLE)), *on_folds]


def _member(trials: list[Trial], outcomes: list[Outcome], schedule: Schedule) -> Member:
    fits = [outcome.fitted for outcome in outcomes]
    answers = [outcome.answers for outcome in outcomes if outcome.answers is not None]
    refits = len(fits) - len(answers)
    truncated = any(fitted.truncated for fitted in fits)
    # What a fit resolves can depend on its rows, so a spec that several fits share stays as given.
    spec, nodes, repeatable = trials[0].spec, [fitted.node for fitted in fits], True
    if len(fits) == 1 or isinstance(spec, Auto):
        spec = fits[0].spec.model_copy(update={"name": spec.name})
    # A search that was cut short still ends with a whole ensemble and its spec.
    if truncated and len(fits) > 1 and not isinstance(spec, Auto):
        repeatable = _prefix_repeats(spec, fits, schedule.sample)
        if spec.kind in PREFIX_KINDS:
            # Each fit got as far as its time allowed. Cut to one length, one spec describes them.
            size = min(fitted.node.size for fitted in fits if fitted.truncated)
            spec = spec.model_copy(update={"n_estimators": size})
            nodes = [fitted.capped(size) for fitted in fits]
            answers = schedule.ask(nodes[refits:])
    return Member(
        spec,
        nodes[0] if refits else average_of(nodes, schedule),
        fold_nodes=tuple(nodes[refits:]),
        answers=schedule.gather(answers) if answers else None,
        truncated=truncated,
        notes=fits[0].notes,
        seconds=sum(outcome.seconds for outcome in outcomes),
        repeatable=repeatable,
    )


def _prefix_repeats(spec: Spec, fits: list[Fitted], sample: Sample) -> bool:
    """Whether the first members of a longer fit are exactly what a shorter fit would give.

    They are not where probabilities were corrected for the whole length, as AdaBoost's are.
    """
    if spec.kind not in PREFIX_KINDS or is_tilted(spec, sample):
        return False
    if isinstance(spec, AdaBoost) and sample.classifies:
        return False
    # A fit that ends with one member of any kind may have cut that member short too.
    lone = any(fitted.truncated and fitted.node.size == 1 for fitted in fits)
    return not (lone and isinstance(spec, Bagging | AdaBoost))


def average_of(fold_nodes: Sequence[Node], schedule: Schedule) -> Node:
    scored = list(fold_nodes[schedule.warm_ups :])
    return scored[0] if len(scored) == 1 else Vote.of(scored, "fold")


def notes_of(members: Sequence[Member], asked_for: int) -> tuple[str, ...]:
    notes = [*dict.fromkeys(note for member in members for note in member.notes)]
    if dropped := asked_for - len(members):
        notes.append(f"The time limit left no room for {dropped} of {asked_for} members.")
    if not all(member.repeatable for member in members):
        notes.append(
            "The time limit stopped a member's fits at different points, so the resolved spec "
            "gives a similar model and not the same one."
        )
    return tuple(notes)


def cut_short(members: Sequence[Member], asked_for: int) -> bool:
    return len(members) < asked_for or any(member.truncated for member in members)
