"""A stored dataset gives a model what a request with the same file gives."""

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
        (["0.05", "0.5"], ["5%", "7%"]),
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


def test_times_of_day_that_may_be_minutes_and_seconds_are_not_taken_for_hours():
    encoder = fit(file_of(["45:10", "12:30"]))
    refusal(Code.INVALID_VALUE, encoder.encode_table, read(file_of(["12:30", "10:15"])))


def test_two_digit_years_take_the_models_century():
    encoder = fit(file_of([f"13/03/{year}" for year in range(31, 71)]))
    content = file_of(["13/03/31", "", "14/03/33"])
    assert_array_equal(encoder.encode_table(read(content)).x, request(encoder, content).x)
