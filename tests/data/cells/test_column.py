import subprocess
import sys
from datetime import datetime

import numpy as np
import pytest

from tutti.data.cells import CellError, Column
from tutti.data.cells.names import unique_names


def number(**rules):
    return Column(name="n", type="number", **rules)


def date_column(**rules):
    return Column(name="d", type="datetime", **rules)


@pytest.mark.parametrize(
    ("rules", "cell", "value"),
    [
        ({}, "3", 3),
        ({}, " -1.5e3 ", -1500),
        ({}, ".5", 0.5),
        ({}, "1.234", 1.234),
        ({}, "1,234.5", 1234.5),
        ({}, "12,34,567", 1234567),
        ({}, "1'234.5", 1234.5),
        ({}, "2,5", 2.5),
        ({}, "\u22123", -3),
        ({}, "\uff11\uff12", 12),
        ({}, "(12.5)", -12.5),
        ({}, "12-", -12),
        ({}, "-$5", -5),
        ({}, "($1,200.00)", -1200),
        ({}, np.int32(7), 7),
        ({"grouped": True}, "1,234", 1234),
        ({"decimal": ","}, "1,234", 1.234),
        ({"decimal": ","}, "1\u00a0234,5 €", 1234.5),
        ({"decimal": ",", "grouped": True}, "1.234", 1234),
        ({"decimal": ",", "grouped": True}, 1.234, 1.234),
        ({"unit": "%"}, "12.5 %", 12.5),
        ({"unit": "kg"}, "3kg", 3),
        ({"unit": "g"}, "1.16 KG", 1160),
        ({"unit": "kg"}, "2 lb", 0.90718474),
        ({}, "< 0.2", 0.2),
        ({"infinities": (-9, 9)}, "-Inf", -9),
        ({"infinities": (-9, 9)}, float("inf"), 9),
        *(({"duration": "m:s"}, cell, 5400) for cell in ("1:30:00", "90:00", "1h 30m", "1h30")),
        *(({"duration": "m:s"}, cell, 5400) for cell in ("PT1H30M", "1,5 hours", "5400", 5400)),
        ({"duration": "m:s"}, "1 hour, 30 minutes and 2.5 seconds", 5402.5),
        ({"duration": "m:s"}, "2 days, 1:00:00", 176_400),
        ({"duration": "m:s"}, "-1 days +23:00:00", -3600),
        ({"duration": "m:s"}, "1.00:00:01", 86_401),
        ({"duration": "m:s"}, "-1:02.5", -62.5),
        ({"duration": "h:m"}, "1:30", 5400),
        ({"binary": True}, True, 1),
    ],
)
def test_numbers_are_read_as_they_are_written(rules, cell, value):
    assert number(**rules).read(cell) == value


@pytest.mark.parametrize(
    ("rules", "cell"),
    [
        *(({}, cell) for cell in ("forty", "1_000", "1.2.3", "1,23,4", "--5", "(5", "10²", "0x10")),
        *(({}, cell) for cell in (True, [1], {"a": 1}, "inf", "1e999", float("inf"), 10**400)),
        ({}, "1,234"),
        ({}, "12%"),
        ({}, "12:30"),
        *(({"duration": "m:s"}, cell) for cell in ("1:75", "3 kg", "P1M", "9:30 pm")),
        ({"decimal": ","}, "1.234"),
        ({"decimal": ",", "grouped": True}, "2.5"),
        ({"unit": "kg"}, "3 km"),
        ({"unit": "$"}, "€3"),
    ],
)
def test_what_might_be_another_number_is_refused(rules, cell):
    with pytest.raises(CellError):
        number(**rules).read(cell)


@pytest.mark.parametrize("cell", [None, "", " ", "NA", "NuLL", "#DIV/0!", "-", float("nan")])
def test_markers_are_missing_among_numbers_and_dates(cell):
    assert number().read(cell) is None
    assert date_column().read(cell) is None


@pytest.mark.parametrize("cell", [-200, -200.0, "-200", "-200,0", "-2e2"])
def test_a_numeric_marker_is_missing_however_it_is_written(cell):
    assert number(markers=("-200",), decimal=",").read(cell) is None


@pytest.mark.parametrize(
    ("dayfirst", "cell", "iso"),
    [
        (None, "2024-01-31", "2024-01-31"),
        (False, "2024/1/31", "2024-01-31"),
        (None, "31/01/2024", "2024-01-31"),
        (None, "01.02.2024", "2024-02-01"),
        (True, "1/2/24", "2024-02-01"),
        (False, "1/2/99 9:05 PM", "1999-01-02 21:05"),
        (False, "1/2/2024 12:05 am", "2024-01-02 00:05"),
        (True, "10/03/2004 18.00.00", "2004-03-10 18:00"),
        (None, "31-Jan-24", "2024-01-31"),
        (None, "Wednesday, January 31st, 2024", "2024-01-31"),
        (None, "3. März 2024", "2024-03-03"),
        (None, "2024-03", "2024-03-01"),
        (None, "2024-01-31T23:30:00-02:00", "2024-02-01 01:30"),
        (None, "2024-01-31 10:00:00.25 UTC", "2024-01-31 10:00:00.25"),
    ],
)
def test_dates_are_read_in_their_usual_spellings(dayfirst, cell, iso):
    assert date_column(dayfirst=dayfirst).read(cell) == datetime.fromisoformat(iso)


@pytest.mark.parametrize(
    ("dayfirst", "cell"),
    [
        (None, "01/02/2024"),
        (True, "12/31/2024"),
        (None, "2023-02-29"),
        (None, 2024),
        (None, "0001-01-01T00:00:00+05:00"),
    ],
)
def test_a_date_is_never_guessed(dayfirst, cell):
    with pytest.raises(CellError):
        date_column(dayfirst=dayfirst).read(cell)


def test_names_are_trimmed_filled_in_and_made_distinct():
    written = [" a ", "", "a ", "a_2", "column_2", "b\nc"]
    assert unique_names(written) == ["a", "column_2_2", "a_3", "a_2", "column_2", "b c"]


def test_the_rules_load_no_array_library():
    check = "import sys, tutti.schemas.datasets; assert not {'numpy', 'polars'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)
