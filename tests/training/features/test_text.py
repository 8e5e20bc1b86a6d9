"""The n-gram model of a text, and what learners gain from it."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array
from sklearn.linear_model import Ridge

from tests.support.problems import answers, model_of, plan_of
from tutti.model.artifact import dump, load
from tutti.model.features.ngrams import NgramModel
from tutti.training.features import text
from tutti.training.features.targets import Targets
from tutti.training.prepare import prepare_data

ALPHABETS = {"latin": 0x61, "cyrillic": 0x430, "thai": 0xE01, "chinese": 0x4E00}


def reviews(rows=900, script="latin", seed=0, classes=("bad", "good")):
    """Each text has common filler, and two of 120 rare words that tell its class."""
    letters = np.random.default_rng(0).integers(26, size=(200, 5)) + ALPHABETS[script]
    words = np.array(["".join(map(chr, word)) for word in letters])
    random = np.random.default_rng(seed)
    y, own = random.integers(len(classes), size=rows), 120 // len(classes)
    telling = 80 + own * y[:, None] + random.integers(own, size=(rows, 2))
    drawn = random.permuted(np.hstack([random.integers(80, size=(rows, 6)), telling]), axis=1)
    space = " " if script in ("latin", "cyrillic") else ""
    texts = [space.join(row) + " . ." for row in words[drawn]]
    return pl.DataFrame({"review": texts, "y": np.array(classes)[y]})


def accuracy(model, frame):
    predicted = np.array(model.card.classes)[answers(model, frame).labels]
    return np.mean(predicted == frame["y"].to_numpy())


@pytest.mark.parametrize(
    ("kind", "script"),
    [
        ("linear", "latin"),
        ("gradient_boosting", "cyrillic"),
        ("random_forest", "thai"),
        ("naive_bayes", "chinese"),
    ],
)
def test_rare_words_are_learned_in_any_script(kind, script):
    model = load(dump(model_of(reviews(script=script), {"kind": kind})))
    tested = accuracy(model, reviews(script=script, seed=1))
    assert tested > 0.85
    assert model.card.metrics["accuracy"] == pytest.approx(tested, abs=0.08)


@pytest.mark.parametrize("kind", ["linear", "gradient_boosting"])
def test_each_of_several_classes_gets_a_score(kind):
    train, test = (
        reviews(seed=seed, classes=("bill", "fault", "order", "refund")) for seed in (0, 1)
    )
    model = load(dump(model_of(train, {"kind": kind}, validation={"method": "none"})))
    assert model.root.features[0].predict(model.encoder.encode_frame(test).x).shape == (900, 4)
    assert accuracy(model, test) > 0.85


def test_an_unseen_name_is_judged_by_its_spelling():
    def names(seed):
        random = np.random.default_rng(seed)
        stems = ["".join(map(chr, row)) for row in random.integers(97, 123, size=(300, 5))]
        y = np.arange(300) % 2
        written = np.char.add(stems, np.array(["ova", "sen"])[y])
        return pl.DataFrame({"name": written, "y": np.array(["east", "north"])[y]})

    known = pl.concat([names(0), names(0).head(100)])
    assert accuracy(model_of(known, {"kind": "linear"}), names(1)) > 0.95


def test_a_text_that_says_nothing_scores_at_chance():
    frame = reviews().with_columns(pl.col("y").shuffle(0))
    assert model_of(frame, {"kind": "random_forest"}).card.metrics["roc_auc"] < 0.56


def test_the_model_is_ridge_regression(monkeypatch):
    monkeypatch.setattr(text, "EPOCHS", 40)
    _, data = prepare_data(*plan_of(reviews(300), ensemble={"kind": "linear"}))
    x, targets = data.table.x, Targets(data)
    start = [feature.kind for feature in data.features].index("packed")
    node = text.fit_text(targets, start, x.shape[1], text_columns=1).node
    assert isinstance(node, NgramModel)
    ngrams = text._Ngrams(*text._find_all(x, data.rows, start, x.shape[1], len(node.table)))
    values = text._tf_idf(ngrams, np.sqrt(node.table[:, 0])).astype(np.float64)
    indices = (ngrams.buckets.astype(np.int32), ngrams.bounds[::2].astype(np.int32))
    inputs = csr_array((values, *indices), (len(x), len(node.table)))
    assert_allclose(inputs.power(2).sum(axis=1), 2, rtol=1e-5)
    ridge = Ridge(text.PENALTY, fit_intercept=False, tol=1e-9).fit(inputs, targets.columns(1))
    assert_allclose(node.predict(x)[:, 0], ridge.predict(inputs).ravel(), atol=1e-3)
