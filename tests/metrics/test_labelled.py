"""A model is scored on a target in the unit that it predicts."""

import polars as pl
import pytest

from tests.support.problems import model_of, plan_of
from tests.support.tables import read, refusal
from tests.training.test_comparison import compared
from tutti.errors import Code
from tutti.metrics.labelled import labelled_rows
from tutti.model import artifact

LINEAR = {"kind": "linear"}


def weights(spell):
    return pl.DataFrame({"x": [n / 2 for n in range(60)], "y": [spell(n + 1) for n in range(60)]})


@pytest.fixture(scope="module")
def in_grams():
    return artifact.load(artifact.dump(model_of(weights(lambda n: f"{500 * n} g"), LINEAR)))


def test_a_target_is_converted_or_refused(in_grams):
    table = plan_of(weights(lambda n: f"{n / 2} kg"))[1]
    assert labelled_rows(in_grams, table).y[:3].tolist() == [500, 1000, 1500]
    refusal(Code.INVALID_VALUE, labelled_rows, in_grams, plan_of(weights("{}%".format))[1])


def test_a_version_in_another_unit_does_not_win_by_its_smaller_errors(in_grams):
    comparison = compared(in_grams, weights(lambda n: f"{n / 2} kg"), LINEAR)
    assert (comparison.promoted, "another unit" in comparison.reason) == (False, True)


def test_a_currency_sign_changes_no_unit():
    assert compared(model_of(weights(int), LINEAR), weights("${}".format), LINEAR).rows == 60


def test_classes_that_were_uploaded_as_numbers_keep_their_zeros():
    model = model_of(weights(lambda n: ["1.1", "1.10", "1.9"][n % 3]), LINEAR)
    assert labelled_rows(model, read("x,y\n1,1.10\n2,1.10\n")).y.tolist() == [1, 1]
