"""A table of insurance policies, and short ways to predict from it."""

import numpy as np
import polars as pl

from tutti.inference import PredictOptions, predict
from tutti.model import artifact

BOOSTER = {"kind": "gradient_boosting", "n_estimators": 25, "max_leaf_nodes": 6}
OTHER = BOOSTER | {"extra_trees": True, "subsample": 0.7}
ENSEMBLES = {
    "booster": BOOSTER,
    "vote": {"kind": "voting", "members": [BOOSTER, OTHER], "combine": "median"},
    "blend": {"kind": "blending", "members": [BOOSTER, OTHER], "folds": 3},
    "bagging": {"kind": "bagging", "base": BOOSTER, "n_estimators": 10},
    "auto": {"kind": "auto"},
}


def policies(rows=600, seed=0):
    """`y` counts claims, at a yearly rate of `exp(risk / 2)`, and twice that in the north."""
    random = np.random.default_rng(seed)
    risk, years = random.normal(size=rows), random.uniform(0.2, 4, rows)
    north = random.random(rows) < 0.5
    y = random.poisson(years * np.exp(risk / 2) * (1 + north))
    region = np.where(north, "north", "south")
    return pl.DataFrame({"risk": risk, "region": region, "years": years, "y": y})


def limit_for(spec):
    """A search needs a short time limit, and nothing else one at all."""
    return {"time_limit": 3} if spec["kind"] == "auto" else {}


def served(model, frame, **options):
    """Predict as a server would, from the stored form of the model."""
    model = artifact.load(artifact.dump(model))
    return predict(model, model.encoder.encode_frame(frame), PredictOptions(**options))
