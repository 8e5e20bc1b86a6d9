from datetime import UTC, date, datetime, time, timedelta

import numpy as np
import polars as pl
import pytest

from tutti.analysis.studies.segments import segment_rows
from tutti.data.infer.schema import read_table
from tutti.schemas.datasets import ReadOptions
from tutti.settings import Limits

START = datetime(2024, 1, 1, tzinfo=UTC)


def segmented(cells, among=None, **options):
    """Return the segmentation of one uploaded column, and the count of rows by segment's name."""
    frame = pl.DataFrame({"c": cells}).with_row_index("n")
    table = read_table(frame.write_csv().encode(), ReadOptions(**options), Limits())
    found = segment_rows(table, "c", np.full(len(cells), True) if among is None else among)
    counts = np.bincount(found.codes[found.codes >= 0]).tolist()
    return found, dict(zip((each.name for each in found.segments), counts, strict=True))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["b", "a", None, "b", "c"], {"b": 2, "a": 1, "c": 1, "(missing)": 1}),
        (["Yes", "No", "Yes"], {"Yes": 2, "No": 1}),
        ([3, 10, 3, None, 2], {"2": 1, "3": 2, "10": 1, "(missing)": 1}),
        ([None, None], {"(missing)": 2}),
        ([0] * 950 + list(range(1, 51)), {"0 to 0": 950, "1 to 50": 50}),
        ([99] * 950 + list(range(1, 51)), {"1 to 50": 50, "99 to 99": 950}),
        ([date(2024, 3, 2), date(2024, 3, 1)], {"2024-03-01": 1, "2024-03-02": 1}),
        ([START.date() + timedelta(n) for n in range(60)], {"2024-01": 31, "2024-02": 29}),
        ([START + timedelta(hours=n) for n in range(72)], {f"2024-01-0{n}": 24 for n in (1, 2, 3)}),
        ([f"2024-03-01T00:{n}:00+02:00" for n in (10, 20)], {"2024-03-01T00": 2}),
        ([time(9, 30).isoformat(), "09:45:00", "17:00:00"], {"09": 2, "17": 1}),
        (
            [date(1900 + n, 6, 1) for n in range(100)],
            {f"19{n}0 to 19{n}9": 10 for n in range(10)},
        ),
    ],
)
def test_each_type_of_column_is_divided_in_its_own_terms(cells, expected):
    assert list(segmented(cells)[1].items()) == list(expected.items())


def test_ranges_hold_exactly_the_rows_between_their_ends():
    numbers = np.random.default_rng(0).lognormal(size=500).round(3)
    found, counts = segmented(numbers)
    assert all(45 <= count <= 55 for count in counts.values())
    for code, each in enumerate(found.segments):
        assert ((found.codes == code) == ((each.low <= numbers) & (numbers <= each.high))).all()


def test_rare_levels_are_pooled_and_rows_without_a_target_do_not_count():
    cells = ["unlabelled"] * 20 + ["common"] * 10 + [f"level {n}" for n in range(70)]
    found, counts = segmented(cells, np.arange(100) >= 20, types="c:category")
    assert (len(counts), counts["common"], counts["(other)"]) == (51, 10, 21)
    assert "has 71 values" in found.note
