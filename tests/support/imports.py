"""Tables for other libraries to fit, and their models as Tutti imports them."""

import numpy as np
import pandas as pd

from tutti.client.estimators.document import estimator_document
from tutti.convert.detect import read_model, refusing_damage
from tutti.convert.version import build_model
from tutti.model import artifact
from tutti.settings import Limits

NUMBERS = ["age", "visits", "spend"]
CATEGORIES = ["plan", "branch"]


def table(rows=400, seed=0, *, categories=False, missing=False):
    """A frame, and a target for each kind of objective. `visits` is often zero."""
    random = np.random.default_rng(seed)
    x = pd.DataFrame(
        {
            "age": random.normal(40, 12, rows),
            "visits": random.poisson(1, rows).astype(float),
            "spend": random.normal(0, 1, rows).round(1),
        }
    )
    signal = (x.age - 40) / 12 + (x.visits == 0) + x.spend**2 / 2 + random.normal(0, 0.3, rows)
    if categories:
        x.insert(1, "plan", random.choice(["basic", "plus", "pro", "None"], rows))
        x["branch"] = 10 * random.integers(1, 71, rows)
        signal += 2 * (x.plan == "plus") + (x.branch % 30 == 0)
        x = x.astype(dict.fromkeys(CATEGORIES, "category"))
    if missing:
        for name in x.columns.drop(["spend", "branch"], errors="ignore"):
            gone = random.random(rows) < 0.15
            x[name], signal = x[name].mask(gone), signal + gone
    rank = signal.rank(pct=True).to_numpy()
    return x, {
        "value": signal.to_numpy(),
        "positive": np.exp(rank * 2),
        "share": rank,
        "binary": (rank > 0.6).astype(int),
        "classes": np.digitize(rank, [0.3, 0.8]),
    }


def imported(source, classes=None):
    """The model for a file's bytes or an estimator, after a round trip through its artifact."""
    data = source if isinstance(source, bytes) else estimator_document(source)
    with refusing_damage():
        model = build_model(read_model(data), classes, None, [], Limits())
    return artifact.load(artifact.dump(model))


def predictions(model, x):
    cells = x.astype(object).where(x.notna(), None)
    return model.decide(model.encoder.encode_columns(cells.to_dict("list")).x).outputs


def at_thresholds(model, x, seed=0):
    """`x`, and copies of it whose numbers lie on and beside thresholds, in both precisions."""
    node = model.root
    while not hasattr(node, "trees"):
        node = node.after if hasattr(node.after, "trees") else node.before
    cuts = node.trees.threshold[np.abs(node.trees.threshold) < 1e30]
    single = cuts.astype(np.float32)
    near = [np.nextafter(each, each + step) for each in (cuts, single) for step in (-1, 0, 1)]
    random, edges = np.random.default_rng(seed), pd.concat([x] * 4, ignore_index=True)
    for name in NUMBERS:
        edges[name] = random.choice(np.concatenate([*near, [0.0, -0.0]]), len(edges))
    return pd.concat([x, edges], ignore_index=True)


def assert_equal_predictions(model, estimator, x, tolerance=1e-12):
    ours = predictions(model, x)
    theirs = getattr(estimator, "predict_proba", estimator.predict)(x).reshape(len(x), -1)
    np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance)
