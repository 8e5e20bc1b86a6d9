import polars as pl
import pytest

from tests.support.policies import BOOSTER, policies
from tests.support.problems import plan_of
from tutti.errors import TuttiError

FRAME = policies(100).with_columns(tier=pl.int_range(100) % 3, gaps=pl.col("years").shift())
RISING, LEVELS = {"monotone": {"risk": 1}}, {"quantiles": [0.1, 0.9]}


def vote(*members):
    return {"ensemble": {"kind": "voting", "members": [BOOSTER, *members]}}


@pytest.mark.parametrize(
    ("fields", "pointer", "words"),
    [
        (
            RISING | vote({"kind": "mlp", "name": "net"}),
            "/ensemble/members/1",
            r"'net' \(mlp\).*no mono",
        ),
        (RISING | {"ensemble": {"kind": "bagging"}}, "/ensemble/base", "'tree' cannot keep"),
        (RISING | {"ensemble": {"kind": "stacking", "members": [BOOSTER]}}, "/ensemble", "on top"),
        (RISING | {"target": "tier", "task": "classification"}, "/monotone", "3 classes"),
        (RISING | {"exclude": ["risk"]}, "/monotone/risk", "not among the features"),
        ({"monotone": {"region": 1}}, "/monotone/region", "no order"),
        ({"monotone": {"y": 1}}, "/monotone/y", "the target"),
        ({"monotone": {"rsik": 1}}, "/monotone/rsik", "rsik"),
        (LEVELS | {"ensemble": {"kind": "knn"}}, "/ensemble", "quantile loss"),
        (LEVELS | vote(BOOSTER | {"loss": "poisson"}), "/ensemble/members/1", "of its own"),
        (LEVELS | {"task": "classification"}, "/quantiles", "needs a regression"),
        (
            {"exposure": "years"} | vote({"kind": "column", "column": "risk"}),
            "/ensemble/members/1",
            "not fitted by this job",
        ),
        ({"exposure": "years", "weight": "years"}, "/exposure", "the row weight"),
        ({"exposure": "years", "features": ["years"]}, "/features/0", "the exposure"),
        ({"exposure": "gaps"}, "/exposure", "row 1 is empty"),
        ({"exposure": "risk"}, "/exposure", "0 or more"),
        ({"exposure": "region"}, "/exposure", "of type category"),
        ({"metric": "gamma_deviance"}, "/metric", "above 0"),
        ({"metric": "poisson_deviance", "target": "risk"}, "/metric", "0 or more"),
    ],
)
def test_what_cannot_be_kept_is_refused_with_the_place_and_the_reason(fields, pointer, words):
    with pytest.raises(TuttiError, match=words) as refusal:
        plan_of(FRAME, **fields)
    assert (refusal.value.code.status, refusal.value.pointer) == (422, pointer)
