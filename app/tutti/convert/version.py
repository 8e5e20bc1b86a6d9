"""Makes an ordinary version of a converted model."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tutti import __version__
from tutti.convert.converted import Converted, SourceColumn, unsupported
from tutti.convert.predictors import as_classifier
from tutti.data.cells import Column
from tutti.data.cells.names import unique_names
from tutti.data.cells.text import cell_text
from tutti.data.encoding import Encoder
from tutti.data.encoding.categories import CategoryCoder
from tutti.data.encoding.coders import NumberCoder
from tutti.errors import Code, TuttiError, listed, quoted
from tutti.model.column_transforms import ColumnTransforms, Preprocessed
from tutti.model.latency import latency_us
from tutti.model.model import Model
from tutti.model.node import require
from tutti.schemas.card import Imported, ModelCard
from tutti.schemas.training import Validation
from tutti.settings import Limits
from tutti.spec.base import Label

UNSCORED = (
    "It was imported without held-out rows, so it has no scores, report, intervals, explanations "
    "or drift baseline. Import it with 'dataset' and 'target' for all but the report."
)


def build_model(
    converted: Converted,
    classes: Sequence[str] | None,
    target: str | None,
    known_names: Sequence[str],
    limits: Limits,
) -> Model:
    """Return an unscored model. `known_names` are the columns of a dataset that it will read."""
    if classes or converted.classes:
        converted = replace(converted, node=as_classifier(converted.node))
    outputs = converted.node.validate(converted.width)
    _check_size(len(converted.columns), outputs, limits)
    names = _column_names(converted, known_names)
    read, root = list(range(len(names))), converted.node
    if converted.transforms is not None:
        read = sorted({each.source for each in converted.transforms})
        place = {source: at for at, source in enumerate(read)}
        transforms = [replace(each, source=place[each.source]) for each in converted.transforms]
        if any(each.steps or each.source != at for at, each in enumerate(transforms)):
            root = Preprocessed(ColumnTransforms.of([names[at] for at in read], transforms), root)
    if target in [names[at] for at in read]:
        detail = f"The model reads {quoted(target)}, so that cannot be its target."
        raise TuttiError(Code.INVALID_TARGET, detail)
    coders = (_coder(names[at], converted.columns[at], converted.unseen_is_missing) for at in read)
    encoder = Encoder(coders=tuple(coders), table_columns=tuple(names))
    labels = _classes(converted, classes, outputs)
    require(
        converted.threshold is None or 0 <= converted.threshold <= 1, "its threshold is a share"
    )
    card = ModelCard(
        task="regression" if labels is None else "classification",
        target=target,
        ensemble=Imported(library=converted.library, method=converted.method),
        seed=0,
        validation=Validation(method="none"),
        metric=None,
        dataset_hash="",
        rows_used=0,
        libraries={"tutti": __version__, converted.library: converted.library_version},
        columns=encoder.describe(),
        classes=labels,
        positive=labels[1] if labels and outputs == 2 else None,
        threshold=(converted.threshold or 0.5) if outputs == 2 else None,
        metrics={},
        fold_metrics=[],
        members=[],
        latency_us=round(latency_us(converted.node, np.zeros((1, converted.width))), 1),
        truncated=False,
        notes=[*converted.notes, UNSCORED],
    )
    return Model(
        card, encoder, root, converted.threshold, (), np.zeros(0), np.zeros((0, len(read)))
    )


def _check_size(columns: int, classes: int, limits: Limits) -> None:
    require(columns, "it reads a column")
    for count, limit, unit in (
        (columns, limits.max_columns, "columns"),
        (classes, limits.max_classes, "classes"),
    ):
        if count > limit:
            raise TuttiError(
                Code.TOO_LARGE,
                f"The model has {count:,} {unit}, and the limit is {limit:,}. "
                f"Raise TUTTI_MAX_{unit.upper()}.",
            )


def _column_names(converted: Converted, known: Sequence[str]) -> list[str]:
    """Name the columns as a table would. LightGBM's underscores become a dataset's spaces again."""
    names = [column.name for column in converted.columns]
    require(len(set(names)) == len(names), "the features' names differ")
    spaced = {name.replace(" ", "_"): name for name in known if converted.library == "lightgbm"}
    return unique_names([name if name in known else spaced.get(name, name) for name in names])


def _coder(name: str, source: SourceColumn, unseen_is_missing: bool) -> NumberCoder | CategoryCoder:
    if source.levels is None:
        # The libraries read true and false as 1 and 0.
        return NumberCoder(column=Column(name=name, type="number", binary=True))
    levels = tuple(each if isinstance(each, str) else cell_text(each) for each in source.levels)
    if not all(map(str.strip, levels)) or len(set(levels)) < len(levels):
        raise unsupported(
            f"the levels of {quoted(name)}, since one is blank or two are written alike",
            "A blank cell is a missing value here: fit it with a word in that place.",
        )
    # With a rare level, unseen ones get a code of their own. No cell is read as this one.
    rare = () if unseen_is_missing else ("",)
    return CategoryCoder(column=Column(name=name, type="category"), levels=levels, rare=rare)


def _classes(converted: Converted, given: Sequence[str] | None, outputs: int) -> list[Label] | None:
    """Return the labels that were asked for, or else the file's own, or else 0, 1 and so on."""
    if given is None:
        if outputs == 1 and converted.classes is None:
            return None
        labels = converted.classes or [*range(outputs)]
        require(len(labels) == len(set(labels)) == outputs, "each class has a label")
        whole = all(isinstance(label, float) and label.is_integer() for label in labels)
        return [int(label) for label in labels] if whole else labels
    if outputs == 1:
        raise TuttiError(
            Code.INVALID_REQUEST, "This is a regression model, so it takes no 'classes'."
        )
    if not (len(given) == len(set(given)) == outputs and all(given)):
        raise TuttiError(
            Code.INVALID_REQUEST,
            f"The model has {outputs} classes, but 'classes' is {listed(given)}. Give a different "
            "label for each, in the order of its probabilities.",
        )
    for typed in (r"0|-?[1-9][0-9]{0,14}", "true|false"):
        if all(re.fullmatch(typed, label) for label in given):
            return [json.loads(label) for label in given]
    return [*given]
