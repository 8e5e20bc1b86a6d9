"""Fit the members of a vote, a blend or a stack: on shared folds, on all rows, or both."""

import math
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from tutti.runtime.committee import Vote
from tutti.runtime.node import Decision, Node
from tutti.spec.ensembles import Auto, ColumnMember, Spec, VersionMember
from tutti.training.fit import Outcome, Trial, in_turns, run
from tutti.training.imbalance import is_tilted
from tutti.training.sample import Sample
from tutti.training.schedule import WHOLE, Schedule

# What each waiting member is sure to be left of the time limit, so that one cannot starve the rest.
RESERVED_SHARE = 0.15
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
        turn = sample.part().within(max(0.5, 1 - RESERVED_SHARE * (len(trials) - 1 - index)))
        members.append(_member(own, run(in_turns(own, turn), turn), schedule))
        sample.report((index + 1) / len(trials))
    return [member for member in members if member.repeatable] or members[:1]


def _trials(spec: Spec, schedule: Schedule, refit: bool) -> list[Trial]:
    """The fit on all rows, if there is one, comes first: it is the longest."""
    on_folds = [
        Trial(spec, seeded(spec, schedule, turn), schedule.sample.rows[fold.test])
        for turn, fold in enumerate(schedule.folds)
    ]
    return (
        [Trial(spec, seeded(spec, schedule, WHOLE)), *on_folds]
        if refit or not on_folds
        else on_folds
    )


def _member(trials: list[Trial], outcomes: list[Outcome], schedule: Schedule) -> Member:
    fits = [outcome.fitted for outcome in outcomes]
    # What a fit resolves can depend on its rows, so a spec that several fits share stays as given.
    spec = trials[0].spec
    if len(fits) == 1 or isinstance(spec, Auto):
        spec = fits[0].spec.model_copy(update={"name": spec.name})
    nodes = [fitted.node for fitted in fits]
    answers = [outcome.answers for outcome in outcomes if outcome.answers is not None]
    cut = [fitted.node.size for fitted in fits if fitted.truncated]
    uneven = len(fits) > 1 and bool(cut)
    if uneven and spec.kind in PREFIX_KINDS and not is_tilted(spec, schedule.sample):
        uneven = False
        # Each fit got as far as its time allowed. Cut to one length, they can be made again.
        spec = spec.model_copy(update={"n_estimators": min(cut)})
        nodes = [node.first(min(*cut, node.size)) for node in nodes]
        answers = schedule.ask(nodes[len(nodes) - len(answers) :])
    fold_nodes = nodes[len(nodes) - len(answers) :]
    return Member(
        spec,
        nodes[0] if len(nodes) > len(answers) else average_of(fold_nodes, schedule),
        tuple(fold_nodes),
        schedule.gather(answers) if answers else None,
        bool(cut),
        fits[0].notes,
        sum(outcome.seconds for outcome in outcomes),
        repeatable=not uneven,
    )


def average_of(fold_nodes: Sequence[Node], schedule: Schedule) -> Node:
    scored = list(fold_nodes[schedule.warm_ups :])
    return scored[0] if len(scored) == 1 else Vote.of(scored, "fold")


def notes_of(members: Sequence[Member], asked_for: int) -> tuple[str, ...]:
    notes = dict.fromkeys(note for member in members for note in member.notes)
    dropped = asked_for - len(members)
    late = [f"The time limit left no room for {dropped} of {asked_for} members."]
    return (*notes, *late * bool(dropped))


def cut_short(members: Sequence[Member], asked_for: int) -> bool:
    return len(members) < asked_for or any(member.truncated for member in members)
