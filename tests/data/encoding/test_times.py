"""Timestamps with and without offsets, and dates that are written as numbers."""

import io
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import polars as pl
import pytest
from numpy.testing import assert_array_equal

from tests.support.tables import cells, fit, read, request
from tutti.data.cells import Column
from tutti.data.encoding import Encoder
from tutti.data.encoding.datetimes import DatetimeCoder
from tutti.data.table import open_parquet, write_parquet

START = datetime.fromisoformat("2023-07-11")


def timestamps(zones, rows=30, form="%Y-%m-%dT%H:%M:%S"):
    clocks = ((START + timedelta(hours=7 * n)).strftime(form) for n in range(rows))
    return "t,y\n" + "".join(f"{c}{zones[n % len(zones)]},{n % 3}\n" for n, c in enumerate(clocks))


def parts(encoder, cell):
    names = (feature.name[3:-1] for feature in encoder.features)
    return dict(zip(names, encoder.encode_rows([{"t": cell}]).x[0], strict=True))


@pytest.mark.parametrize("trained", ["", "-06:00"])
def test_noon_is_noon_with_or_without_the_offset(trained):
    encoder = fit(timestamps([trained]))
    noon = parts(encoder, "2023-07-12 12:00")
    assert (noon["hour"], noon) == (12, parts(encoder, "2023-07-12T12:00:00-06:00"))


def test_the_calendar_follows_the_clock_and_the_trend_follows_utc():
    encoder = fit(timestamps(["+09:00", "-08:00"]))
    tokyo, utc = parts(encoder, "2023-07-12T03:00+09:00"), parts(encoder, "2023-07-11T18:00Z")
    assert (tokyo["hour"], tokyo["day"], utc["hour"], utc["day"]) == (3, 12, 18, 11)
    assert tokyo["trend"] == utc["trend"] == 19549.75


@pytest.mark.parametrize("rows", [30, 5200])
@pytest.mark.parametrize("form", ["%Y-%m-%dT%H:%M:%S", "%d/%m/%Y %I:%M %p "])
def test_a_stored_table_keeps_the_offset_of_each_row(tmp_path, rows, form):
    content = timestamps(["+09:00", "-0330", "Z"], rows, form)
    table, encoder = read(content), fit(content)
    write_parquet(table, path := tmp_path / "table")
    stored = open_parquet(path, table.columns, ["t"])
    written = [line.partition(",")[0] for line in content.splitlines()[1:]]
    expected = encoder.encode_columns({"t": written}).x
    assert_array_equal(encoder.encode_table(stored).x, expected)
    assert_array_equal(request(encoder, content).x, expected)
    assert cells(table)["t"][:2] == ["2023-07-11T00:00:00+09:00", "2023-07-11T07:00:00-03:30"]


@pytest.mark.parametrize("count", [1, 1300])
@pytest.mark.parametrize("zone", ["Europe/Lisbon", "America/Toronto", "Australia/Adelaide"])
def test_a_time_without_its_offset_follows_daylight_saving(zone, count):
    def table_of(times):
        return "t,y\n" + "".join(f"{time.isoformat()},0\n" for time in times)

    def in_zone(times):
        return [time.replace(tzinfo=ZoneInfo(zone)) for time in times]

    encoder = fit(table_of(in_zone(START + timedelta(hours=173 * n) for n in range(40))))
    clocks = [START + timedelta(days=days, hours=9) for days in (1, 180, 730, 900)] * count
    expected = request(encoder, table_of(in_zone(clocks))).x
    unix = "t,y\n" + "".join(f"{time.timestamp():.0f},0\n" for time in in_zone(clocks))
    for content, types in ((table_of(clocks), []), (unix, "t:datetime")):
        assert_array_equal(request(encoder, content).x, expected)
        assert_array_equal(encoder.encode_table(read(content, types=types)).x, expected)


@pytest.mark.parametrize("rows", [30, 5200])
def test_a_named_zone_is_its_offset(rows):
    named, numbered = timestamps([" EST", " cest"], rows), timestamps(["-05:00", "+02:00"], rows)
    assert cells(read(named)) == cells(read(numbered))


def test_a_typed_timestamp_is_read_by_the_clock_of_its_zone():
    encoder = fit(timestamps(["-06:00"]))
    frame = pl.DataFrame({"t": [START]}).select(pl.col("t").dt.replace_time_zone("America/Denver"))
    expected = encoder.encode_rows([{"t": "2023-07-11T00:00:00-06:00"}]).x
    frame.write_parquet(content := io.BytesIO())
    assert_array_equal(encoder.encode_frame(frame).x, expected)
    assert_array_equal(request(encoder, content.getvalue()).x, expected)


def test_a_request_may_send_a_date_as_a_number_or_as_text():
    unix = fit("ts,y\n" + "".join(f"{1689102000 + 25_000 * n},{n}\n" for n in range(40)))
    sent = [1689102000, "1689102000000", "2023-07-11T19:00", "2023-07-11T21:00+02:00"]
    assert len({*map(tuple, unix.encode_columns({"ts": sent}).x)}) == 1
    days = fit("date,y\n20210131,1\n20210305,2\n")
    assert len({*map(tuple, days.encode_columns({"date": [20210131, "2021-01-31"]}).x)}) == 1


def test_a_version_keeps_the_century_of_its_years():
    encoder = fit("born,y\n06-Mar-68,1\n15-Jan-41,2\n")
    assert_array_equal(*encoder.encode_columns({"born": ["06-Mar-50", "1950-03-06"]}).x)


def test_a_column_that_was_stored_without_these_rules_still_converts_to_utc():
    column = Column(name="t", type="datetime", resolution="datetime")
    coder = DatetimeCoder(column=column, parts=("hour",))
    encoder = Encoder(coders=(coder,), table_columns=("t",))
    assert parts(encoder, "2023-07-12T12:00:00-06:00") == {"hour": 18}
    assert encoder.encode_table(read(timestamps(["-06:00"]))).x[0, 0] == 6
    assert column.read("06-Mar-68").year == 2068
