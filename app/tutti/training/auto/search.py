"""Work through the portfolio while time lasts and the blend still gains."""

import math
import time
from dataclasses import replace

from tutti.spec.boosting import GradientBoosting
from tutti.spec.detectors import IsolationForest
from tutti.spec.ensembles import Auto
from tutti.spec.trees import RandomForest
from tutti.training.auto.board import Board
from tutti.training.auto.lockstep import boost_in_lockstep
from tutti.training.auto.portfolio import Entry, portfolio
from tutti.training.auto.shape import Shape, frame_for
from tutti.training.fit import fit
from tutti.training.members import Member, fit_members
from tutti.training.sample import Fitted, Sample
from tutti.training.schedule import Schedule

USUAL_LATENCY_US = 800.0
# Inside another ensemble's corrections there is no deadline, but a search needs one.
UNHURRIED_SECONDS = 60.0
MOST_FOR_ONE_MEMBER, MOST_FOR_THE_FIRST = 0.4, 0.6
PATIENCE = 8


def fit_auto(spec: Auto, sample: Sample) -> Fitted:
    if sample.problem.task == "anomaly":
        return fit(IsolationForest(name=spec.name), sample)
    if sample.deadline == math.inf:
        sample = replace(sample, deadline=time.time() + UNHURRIED_SECONDS)
    latency_us = spec.max_latency_us or USUAL_LATENCY_US
    shape = Shape.of(sample)
    frame = frame_for(sample, shape, latency_us).model_copy(update={"name": spec.name})
    schedule = Schedule.of_team(frame, sample)
    if not schedule.folds:
        return fit(RandomForest(name=spec.name), sample)

    board = Board(frame, schedule, latency_us)
    _search(board, replace(shape, rows=len(schedule.learning(len(schedule.folds) - 1))))
    return board.conclude()


def _search(board: Board, shape: Shape) -> None:
    schedule, started = board.schedule, time.time()
    sample, fits = schedule.sample, len(schedule.folds) + board.frame.refit
    turns = math.ceil(fits / sample.threads)
    budget = sample.deadline - started
    # Estimates are for one reference machine; what members really took says how this one compares.
    expected = taken = 0.3
    for entry in portfolio(
        shape, budget / turns, board.latency_us / (1 if board.frame.refit else fits)
    ):
        left = sample.deadline - time.time() - board.closing_seconds
        if board.members and (left <= 0 or board.stale >= PATIENCE):
            break
        if board.members and entry.seconds * turns * taken / expected > left:
            continue
        before = time.time()
        own = replace(
            sample.part(), deadline=before + left * (1 if board.members else MOST_FOR_THE_FIRST)
        )
        board.attempt(
            entry.spec, lambda: _fit(entry, replace(schedule, sample=own), board.frame.refit)
        )
        sample.report(min(1.0, (time.time() - started) / max(budget, 1e-9)))


def _fit(entry: Entry, schedule: Schedule, refit: bool) -> Member:
    if isinstance(entry.spec, GradientBoosting):
        return boost_in_lockstep(entry.spec, schedule, refit=refit)
    return fit_members([entry.spec], schedule, refit=refit)[0]
