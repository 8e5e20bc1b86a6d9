"""A boosting run that its caller advances, a few rounds at a time."""

from bisect import bisect_left

import numpy as np

from tutti.arrays import AnyArray, Matrix, Vector
from tutti.convert.lightgbm import read_trees
from tutti.errors import Code, TuttiError
from tutti.model.trees.boosted import BoostedTrees
from tutti.spec.boosting import GradientBoosting
from tutti.training.core.context import FitContext
from tutti.training.core.data import TrainingSet
from tutti.training.core.fitted import check_parity
from tutti.training.gradient_boosting.library import lightgbm, parameters
from tutti.training.gradient_boosting.objectives import RUNAWAY, huber_gradients, objective_of

# A round that finds no split proves little, since the next draws other rows and columns.
MOST_BARREN_ROUNDS = 50


class Booster:
    """Learns from `sample`, and keeps its outputs on `watch` up to date.

    Any thread may use it, one at a time.
    """

    def __init__(
        self,
        spec: GradientBoosting,
        sample: TrainingSet,
        context: FitContext,
        watch: TrainingSet | None = None,
    ) -> None:
        self.rounds = 0
        self._spec, self._sample, self._context = spec, sample, context
        self._objective = objective_of(spec, sample)
        self._weights = sample.weights / sample.weights.mean()
        self._barren: list[int] = []
        self._barren_in_a_row = 0

        library = lightgbm(context.threads)
        settings = parameters(spec, sample, context) | self._objective.parameters
        features = sample.features
        positions = range(len(features))
        data = library.Dataset(
            self._inputs(sample.full_x),
            self._objective.labels,
            weight=self._weights if np.ptp(self._weights) else None,
            categorical_feature=[at for at in positions if features[at].kind == "category"],
            params=settings,
        )
        self._own_gradients = settings["objective"] == "none"
        if self._own_gradients and not any(map(data.construct().feature_num_bin, positions)):
            # LightGBM refuses gradients when no column varies. The answer is then the median.
            self._own_gradients, settings["objective"] = False, "l1"
        self._model = library.Booster(settings, data)
        if watch is not None:
            watched = library.Dataset(self._inputs(watch.full_x), reference=data, params=settings)
            self._model.add_valid(watched, "watched")

    @property
    def finished(self) -> bool:
        """Whether the spec's rounds are done, or nothing is left to learn."""
        return self.rounds >= self._spec.n_estimators or self._barren_in_a_row >= MOST_BARREN_ROUNDS

    def advance(self, rounds: int) -> None:
        """Boost that many rounds; fewer once finished or out of time, but never none in all."""
        lightgbm(self._context.threads)
        gradients = self._huber if self._own_gradients else None
        for _ in range(rounds):
            if self.finished or (self.rounds and self._context.out_of_time):
                return
            # LightGBM drops a round that found no split, unless it is the first.
            if self._model.update(fobj=gradients) and self.rounds:
                self._barren.append(self.rounds)
                self._barren_in_a_row += 1
            else:
                self._barren_in_a_row = 0
            self.rounds += 1

    def watched(self) -> Matrix:
        """The outputs on the watched rows after the rounds so far."""
        seen: list[Matrix] = []

        def look(answers: AnyArray, _: object) -> list[object]:
            seen.append(self._objective.outputs(answers))
            return []

        self._model.eval_valid(look)
        return seen[0]

    def compile(self, rounds: int) -> BoostedTrees:
        """The model as it stood after that many rounds."""
        sample = self._sample
        kept = rounds - bisect_left(self._barren, rounds)
        text = self._model.model_to_string(num_iteration=kept)
        node = self._objective.node(read_trees(text, sample.columns, self._objective.leaf_scale))
        x = sample.parity_x
        answers = self._model.predict(
            self._inputs(x), num_iteration=kept, num_threads=self._context.threads, verbosity=-1
        )
        if not (np.abs(answers) < RUNAWAY).all():
            raise TuttiError(
                Code.TRAINING_FAILED,
                f"Gradient boosting diverged at a learning_rate of {self._spec.learning_rate:g}. "
                "Use a lower one, such as 0.1.",
            )
        check_parity("gradient boosting", node.predict(x), self._objective.outputs(answers))
        return node

    def _inputs(self, x: Matrix) -> Matrix:
        columns = self._sample.columns
        return x if np.array_equal(columns, np.arange(x.shape[1])) else x.take(columns, axis=1)

    def _huber(self, margins: Vector, _: object) -> tuple[Vector, Vector]:
        return huber_gradients(margins - self._objective.labels, self._weights)
