"""Follows each column through scikit-learn's imputers, scalers and encoders.

The steps that it records are those of `tutti.model.column_transforms`.
"""

from collections.abc import Iterable, Iterator, Sequence
from math import isnan, nan
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from tutti.client.estimators.classes import class_name, unsupported


class Feature(NamedTuple):
    """An input column's position, and what has been done to it so far."""

    source: int
    steps: tuple[dict[str, Any], ...] = ()

    def then(self, operation: str, operand: float = 0.0, **table: list[float]) -> "Feature":
        """Return the feature after one more step."""
        step = {"operation": operation, "operand": float(operand), **table}
        return Feature(self.source, (*self.steps, step))


class Tracer:
    """Traces the inputs of a pipeline's first step. A column that meets text is a category."""

    def __init__(self, first: Any) -> None:
        if (count := getattr(first, "n_features_in_", None)) is None:
            raise unsupported(f"a {type(first).__name__} that does not know its columns")
        self._names = [*getattr(first, "feature_names_in_", (f"x{at}" for at in range(count)))]
        self._levels: list[dict[str, int]] = [{} for _ in range(count)]
        self.inputs = [Feature(at) for at in range(count)]
        self.sparse = False
        """Whether the last features would be in a sparse matrix."""

    def columns(self, features: Iterable[Feature]) -> list[tuple[str, list[str] | None]]:
        """Return each input's name, and its levels in the order of their codes."""
        for source, steps in features:
            if self._levels[source] and all(step["operation"] != "look_up" for step in steps):
                raise unsupported(
                    f"a pipeline that reads text in {self._names[source]!r} as numbers"
                )
        return [(n, [*each] or None) for n, each in zip(self._names, self._levels, strict=True)]

    def through(self, transformers: Iterable[Any], features: list[Feature]) -> list[Feature]:
        """Return the features that fitted transformers make of these, one after another."""
        for step in transformers:
            name = class_name(step)
            if step in (None, "passthrough") or (name == "FunctionTransformer" and not step.func):
                continue
            if name == "Pipeline":
                features = self.through((inner for _, inner in step.steps), features)
            elif name.endswith("Scaler"):
                features = _scale(step, features)
            elif name and hasattr(step, "get_support"):
                features = [features[at] for at in step.get_support(indices=True)]
            elif name in _TRACES:
                features = [*_TRACES[name](self, step, features)]
            else:
                raise unsupported(f"a pipeline with a {type(step).__name__}")
        return features

    def _code(self, feature: Feature, value: Any) -> float:
        """Return the number that stands for a cell of this feature's column."""
        if isinstance(value, str):
            levels = self._levels[feature.source]
            return levels.setdefault(str(value), len(levels))
        if isinstance(value, Real | np.bool_):
            if abs(float(value)) >= 2**53:
                raise unsupported(f"the level {value}, which a float cannot hold")
            return float(value)
        if value is None or type(value).__name__ == "NAType":
            return nan
        raise unsupported(f"a level of type {type(value).__name__}")

    def _keys(self, feature: Feature, categories: Sequence[Any]) -> list[float]:
        keys = [self._code(feature, category) for category in categories]
        if sum(map(isnan, keys)) > 1 or (feature.steps and any(c is None for c in categories)):
            raise unsupported("a pipeline that tells None from NaN")
        return keys

    def _columns(self, step: Any, features: list[Feature]) -> Iterator[Feature]:
        for name, inner, _ in step.transformers_:
            chosen = [features[at] for at in step._transformer_to_input_indices[name]]
            if inner != "drop" and chosen:
                weight = (step.transformer_weights or {}).get(name)
                for each in self.through([inner], chosen):
                    yield each if weight is None else each.then("multiply", weight)
        self.sparse = step.sparse_output_

    def _impute(self, step: Any, features: list[Feature]) -> Iterator[Feature]:
        for each, statistic in zip(features, step.statistics_, strict=True):
            key, fill = self._code(each, step.missing_values), self._code(each, statistic)
            if getattr(step, "_fill_dtype", None) == np.float32:
                fill = float(np.float32(fill))
            # A column that was empty in training is dropped.
            if not isnan(fill) or step.keep_empty_features:
                yield each.then("replace", keys=[key], values=[fill])
        for at in step.indicator_.features_ if step.add_indicator else ():
            key = self._code(features[at], step.missing_values)
            yield features[at].then("look_up", keys=[key], values=[1.0])

    def _one_hot(self, step: Any, features: list[Feature]) -> Iterator[Feature]:
        self.sparse = step.sparse_output
        for at, each in enumerate(features):
            keys = self._keys(each, step.categories_[at])
            rare = self._keys(each, _infrequent(step, at))
            # `repr` makes NaN equal to itself.
            rare_texts = {*map(repr, rare)}
            common = [key for key in keys if repr(key) not in rare_texts]
            drop = None if step.drop_idx_ is None else step.drop_idx_[at]
            dropped = None if drop is None else repr(keys[drop])
            # One of a column's features is enough to refuse an unknown level.
            source = _known(each, keys) if step.handle_unknown == "error" else each
            for key in common:
                if repr(key) != dropped:
                    yield source.then("look_up", keys=[key], values=[1.0])
                    source = each
            if not rare or dropped in rare_texts:
                continue
            if step.handle_unknown == "ignore":
                yield source.then("look_up", keys=rare, values=[1.0] * len(rare))
            else:
                yield source.then("look_up", 1.0, keys=common, values=[0.0] * len(common))

    def _ordinal(self, step: Any, features: list[Feature]) -> Iterator[Feature]:
        for at, each in enumerate(features):
            if len(_infrequent(step, at)):
                raise unsupported("an OrdinalEncoder with infrequent categories")
            categories = step.categories_[at]
            keys = self._keys(each, categories)
            codes = [
                float(step.encoded_missing_value if isnan(key) and level is not None else code)
                for code, (key, level) in enumerate(zip(keys, categories, strict=True))
            ]
            if step.handle_unknown == "error":
                yield _known(each, keys).then("look_up", keys=keys, values=codes)
            else:
                yield each.then("look_up", step.unknown_value, keys=keys, values=codes)

    def _target(self, step: Any, features: list[Feature]) -> Iterator[Feature]:
        encodings = iter(step.encodings_)
        for each, categories in zip(features, step.categories_, strict=True):
            keys = self._keys(each, categories)
            for mean in np.atleast_1d(step.target_mean_):
                yield each.then("look_up", mean, keys=keys, values=next(encodings).tolist())


_TRACES = {
    "ColumnTransformer": Tracer._columns,
    "SimpleImputer": Tracer._impute,
    "OneHotEncoder": Tracer._one_hot,
    "OrdinalEncoder": Tracer._ordinal,
    "TargetEncoder": Tracer._target,
}


def _infrequent(encoder: Any, column: int) -> Any:
    found = getattr(encoder, "infrequent_categories_", None)
    return () if found is None or found[column] is None else found[column]


def _known(feature: Feature, keys: list[float]) -> Feature:
    return feature.then("require_key", keys=keys, values=keys)


def _scale(scaler: Any, features: list[Feature]) -> list[Feature]:
    name, clips = class_name(scaler), getattr(scaler, "clip", False)
    if name == "MinMaxScaler":
        steps = {"multiply": scaler.scale_, "add": scaler.min_}
    elif name == "StandardScaler":
        steps = {"add": -scaler.mean_ if scaler.with_mean else None, "divide": scaler.scale_}
    elif name == "RobustScaler":
        steps = {"add": -scaler.center_ if scaler.with_centering else None, "divide": scaler.scale_}
    elif name == "MaxAbsScaler":
        steps = {"divide": scaler.scale_}
    else:
        raise unsupported(f"a pipeline with a {name}")
    if clips:
        steps["at_least"], steps["at_most"] = getattr(scaler, "feature_range", (-1, 1))
    for operation, operands in steps.items():
        if operands is not None:
            pairs = zip(features, np.broadcast_to(operands, len(features)), strict=True)
            features = [each.then(operation, operand) for each, operand in pairs]
    return features
