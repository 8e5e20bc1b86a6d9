"""The features that each type of column gives."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from pydantic import ValidationError

from tests.support.tables import one_column, read
from tutti.data.encoding import Encoder
from tutti.data.encoding.datetimes import calendar_parts


def features(written, **options):
    table = one_column(written)
    encoder = Encoder.fit(table, ["v"], **options)
    names = [feature.name.removeprefix("v ") for feature in encoder.features]
    return encoder, dict(zip(names, encoder.encode_table(table).x.T.tolist(), strict=True))


def test_the_calendar_agrees_with_pandas():
    micros = np.random.default_rng(0).integers(-4 * 10**15, 6 * 10**15, 5000)
    moments = pd.to_datetime(micros, unit="us")
    _, month, day, weekday, hour, _ = calendar_parts(micros)
    assert_array_equal([month, day, weekday], [moments.month, moments.day, moments.day_of_week])
    assert_array_equal(np.floor(hour), moments.hour)


def test_dates_give_a_trend_and_the_calendar_parts_that_vary():
    days = ["2024-01-01", "2024-01-03"]
    assert features(days)[1] == {"(trend)": [19723, 19725], "(day)": [1, 3], "(weekday)": [0, 2]}
    assert features(["18.00.00", "00.30.00"])[1] == {"(hour)": [18, 0.5]}


def test_levels_are_coded_commonest_first_from_the_given_rows_alone():
    assert features(["b", "c", "c", "a"])[1] == {"v": [2, 0, 0, 1]}
    encoder, _ = features(["b", "c", "c", "a"], rows=np.array([0, 3]))
    assert encoder.levels("v") == ("a", "b")


def test_rare_and_unseen_levels_share_a_code_and_only_the_unseen_warn():
    encoder, coded = features(["big"] * 100 + [f"k{n}" for n in range(50)])
    assert (encoder.features[0].levels, set(coded["v"])) == (2, {0, 1})
    encoded = encoder.encode_columns({"v": ["k7", "new"]})
    assert (encoded.x.tolist(), encoded.unseen) == ([[1], [1]], {"v": 1})


def test_every_level_that_recurs_keeps_a_code():
    encoder, coded = features([f"k{n}" for n in range(6000)] * 6)
    assert encoder.features[0].levels == len(set(coded["v"])) == 6000


def test_a_one_to_one_encoder_gives_every_level_a_code():
    table = one_column(["big"] * 100 + [f"k{n}" for n in range(50)])
    assert len(Encoder.fit_one_to_one(table, ["v"]).levels("v")) == 51


def test_free_text_gives_counts_of_its_common_words():
    names = [f"Name{n}, {'Mr.' if n % 2 else 'Mrs.'} Given{n}" for n in range(30)]
    encoder, coded = features(names)
    assert list(coded) == ["(length)", "[mr]", "[mrs]", "(packed)"]
    assert coded["[mr]"] == [n % 2 for n in range(30)]
    sent = encoder.encode_columns({"v": ["MR mr unknown", None]})
    assert_array_equal(sent.x[:, :3], [[13, 2, 0], [np.nan, 0, 0]])
    assert sent.warnings == []


def test_a_tiny_identifier_can_still_be_used_when_it_is_asked_for():
    table = read("id,y\nu,1\nv,2\nw,3\n")
    assert table.column("id").identifier
    assert Encoder.fit(table, ["id"]).encode_table(table).x.tolist() == [[0], [1], [2]]


def test_concatenated_encoders_read_one_column_each_by_its_own_rules():
    numbers = Encoder.fit(read("a,b\n1,5\n2,6\n"), ["b", "a"])
    levels = Encoder.fit(read("a,b\n2,5\n2,6\n1,7\n", types="a:category"), ["a"])
    joined = Encoder.concatenate([numbers, levels])
    assert [column.name for column in joined.columns] == ["a", "b"]
    assert joined.encode_rows([{"a": 2, "b": 9}]).x.tolist() == [[9, 2, 0]]


def test_an_encoder_that_has_been_used_can_be_sent_to_another_process():
    encoder, _ = features(["a", "b"])
    assert pickle.loads(pickle.dumps(encoder)).encode_rows([{"v": "b"}]).x.tolist() == [[1]]


def test_a_stored_encoder_whose_parts_do_not_fit_is_refused():
    stored = features(["1", "2"])[0].model_dump_json().replace('"type":"number"', '"type":"text"')
    with pytest.raises(ValidationError, match="cannot be coded"):
        Encoder.model_validate_json(stored)
