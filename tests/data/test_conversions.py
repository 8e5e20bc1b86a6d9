"""A stored dataset gives a model what a request with the same file gives."""

import json

import pytest
from numpy.testing import assert_array_equal

from tests.support.tables import fit, read, refusal, request
from tutti.errors import Code


def file_of(values):
    return "v\ty\n" + "".join(f"{value}\t{n}\n" for n, value in enumerate(values))


@pytest.mark.parametrize(
    ("trained", "asked", "expected"),
    [
        (["1h 5m", "2h 10m"], ["45 min", "50 min"], [2700, 3000]),
        (["45 min", "50 min"], ["1h 5m", "2h 10m"], [65, 130]),
        (["30:00:00", "1:00:00"], ["01:30:15", "02:00:00"], [5415, 7200]),
        (["500 grams", "20 grams"], ["1.5 kilograms", "2 kilograms"], [1500, 2000]),
        (["0", "100", "inf"], ["1", "2", "inf"], [1, 2, 200]),
        (["3", "4"], ["$5", "$6"], [5, 6]),
        (["5%", "7%"], ["6", "8"], [6, 8]),
        (["5", "40"], ["12%", "0.5%", "0%"], [12, 0.5, 0]),
        (["0.05", "1.2"], ["7%", "110%"], [0.07, 1.1]),
        (["1%", "40%"], ["0.9", "0", "17"], [0.9, 0, 17]),
        (["5%", "40%"], ["0.17%", "0.3%", "20%"], [0.17, 0.3, 20]),
        (["1.000,5%", "5%", "40%"], ["0,17%", "2,5%"], [0.17, 2.5]),
        (["0.1%", "20%", "60%"], ["0.17", "0.3", "0.5"], [0.17, 0.3, 0.5]),
        (["0.1%", "20%", "60%"], ["0.17%", "0.3%", "0.5%"], [0.17, 0.3, 0.5]),
        (["1.1", "1.10", "2.1", "2.10"], ["1.10", "2.10"], [1, 3]),
        (["1.1", "1.10", "2.1", "2.10"], ["1.1", "2.1"], [0, 2]),
        (["01.1", "01.10", "1.1", "none"], ["01.10", "01.10"], [1, 1]),
        (["$5", "$7", "free", "more"], ["$7", "$5"], [1, 0]),
        (["$900", "$20K"], ["$1.5M", "$3k"], [1_500_000, 3000]),
        (["1 lb 2 oz", "3 lb"], ["2 lb 8 oz", "8 oz", "1 lb"], [2.5, 0.5, 1]),
        (["36 months", "36 months", "36 months", "60 months"], ["60 months", "36 months"], [1, 0]),
    ],
)
def test_values_are_converted_to_the_models_rules(trained, asked, expected):
    encoder, content = fit(file_of(trained)), file_of(asked)
    for encoded in (request(encoder, content), encoder.encode_table(read(content))):
        assert (encoded.x[:, 0].tolist(), encoded.warnings) == (expected, [])


@pytest.mark.parametrize(
    ("trained", "asked"),
    [
        (["0.05", "1.2", "3"], ["5%", "7%"]),
        (["0.2", "0.9"], ["0.5%", "0.7%"]),
        (["21000", "90000"], ["5%", "7%"]),
        (["2.1%", "9.5%"], ["0.3", "4"]),
        (["0.1%", "20%", "60%"], [f"0.{n}5" for n in range(10)]),
        (["5%", "40%"], ["0.5", "12"]),
        (["1%", "20%", "100%"], ["0.17", "0.3", "1"]),
        (["5 kg", "7 kg"], ["5 km", "7 km"]),
        (["5 kg", "7 kg"], ["1h 5m", "2h 10m"]),
        (["$5", "$7"], ["€5", "€7"]),
        (["1", "2"], ["1", "2", "inf"]),
    ],
)
def test_what_does_not_convert_is_refused(trained, asked):
    encoder, content = fit(file_of(trained)), file_of(asked)
    refusal(Code.INVALID_VALUE, request, encoder, content)
    refusal(Code.INVALID_VALUE, encoder.encode_table, read(content))


def test_versions_keep_their_zeros_in_a_long_file():
    encoder = fit(file_of(["1.1", "1.10", "2.1", "2.10"]))
    encoded = encoder.encode_table(read(file_of(["1.10", "2.10"] * 1000)))
    assert encoded.x[:2, 0].tolist() == [1, 3]


def test_a_number_that_could_be_two_versions_is_refused_and_a_new_version_is_unseen():
    encoder = fit(file_of(["1.1", "1.10", "1.2", "2.10"]))
    for encode in (encoder.encode_rows, lambda rows: encoder.encode_table(read(json.dumps(rows)))):
        assert "types=v:category" in refusal(Code.INVALID_VALUE, encode, [{"v": 1.1}]).detail
        assert encode([{"v": 2.1}]).x.tolist() == [[3]]
    assert encoder.encode_rows([{"v": "1.20"}]).unseen == {"v": 1}


def test_times_of_day_that_may_be_minutes_and_seconds_are_not_taken_for_hours():
    encoder = fit(file_of(["45:10", "12:30"]))
    refusal(Code.INVALID_VALUE, encoder.encode_table, read(file_of(["12:30", "10:15"])))


def test_two_digit_years_take_the_models_century():
    encoder = fit(file_of([f"13/03/{year}" for year in range(31, 71)]))
    content = file_of(["13/03/31", "", "14/03/33"])
    assert_array_equal(encoder.encode_table(read(content)).x, request(encoder, content).x)
