"""Random tables in random dialects, and random bytes."""

import csv
import io
import random
from contextlib import suppress
from datetime import date, timedelta

import numpy as np
import pytest

from tests.support.tables import cells, read, request
from tutti.data.encoding import Encoder
from tutti.errors import TuttiError

LEVELS = ["red", "Grün", "a, b", "x;y", 'say "hi"', "O'Neil", "two\nlines", "None", "p|q"]
MORE_KINDS = ["percent", "duration", "weight", "zoned"]
FRAGMENTS = [
    *(",", ",", ",", ";", "\t", "|", "\n", "\n", "\n", "\r", '"', " ", "", "a", "b", "é", "id"),
    *("1", "2", "007", "1.5", "1,5", "1.234", "-200", "1e999", "9" * 30, "$", "%", "(", ")"),
    *(
        "NA",
        "yes",
        "no",
        "Total",
        "01/02/2024",
        "2024-13-01",
        "31.12.99",
        "18:30",
        "sep=",
        "[",
        "{",
    ),
]


def random_column(draw, rows, decimal):
    """Values, and how one is written. The first value settles any doubt about the spelling."""
    swap = str.maketrans(".,", ",.") if decimal == "," else {}
    gap = draw.choice(["", "NA", "n/a", "NULL"])
    match draw.choice(["whole", "fraction", "level", "code", "truth", "date", *MORE_KINDS]):
        case "whole":
            values, spell = [draw.randint(-50, 900) for _ in range(rows)], str
        case "fraction":
            values = [0.25, *(draw.randint(-(10**7), 10**7) / 1000 for _ in range(rows - 1))]
            form = draw.choice(["{}", "{:,}", "{:.3f}", "{:,.3f} €"])
            spell = lambda value: form.format(value).translate(swap)  # noqa: E731
        case "level":
            values, spell = [draw.choice(LEVELS) for _ in range(rows)], str
            values[0] = "red"
        case "code":
            values, spell = ["007", *(f"{draw.randint(0, 300):03}" for _ in range(rows - 1))], str
        case "truth":
            words = draw.choice([("no", "yes"), ("FALSE", "TRUE")])
            values, spell = [draw.random() < 0.5 for _ in range(rows)], words.__getitem__
        case "percent":
            values = [0.25, *(draw.randint(0, 9999) / 100 for _ in range(rows - 1))]
            spell = lambda value: f"{value}%".translate(swap)  # noqa: E731
        case "duration":
            values = [90_061, *(draw.randint(0, 200_000) for _ in range(rows - 1))]
            form = draw.choice(["{}:{:02}:{:02}", "{}h {}m {}s", "PT{}H{}M{}S"])
            spell = lambda value: form.format(value // 3600, value // 60 % 60, value % 60)  # noqa: E731
        case "weight":
            values = [5, 7, *(n + 10 if n % 4 else 1000 * n for n in range(1, rows - 1))]
            spell = lambda value: f"{value} g" if value % 1000 else f"{value // 1000} kg"  # noqa: E731
        case "zoned":
            zones = ["+09:00", "-03:30", "+00:00"]
            clocks = (
                f"2023-07-{draw.randint(10, 30)}T{draw.randint(10, 23)}:30:00" for _ in range(rows)
            )
            values, spell = (
                [clock + draw.choice(zones[: n + 1]) for n, clock in enumerate(clocks)],
                str,
            )
        case _:
            days = [0, *(draw.randint(0, 4000) for _ in range(rows - 1))]
            values = [(date(2001, 1, 25) + timedelta(n)).isoformat() for n in days]
            form = draw.choice(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d %b %Y"])
            spell = lambda value: date.fromisoformat(value).strftime(form)  # noqa: E731
    values = [None if n > 1 and draw.random() < 0.1 else value for n, value in enumerate(values)]
    return values, [gap if value is None else spell(value) for value in values]


def random_file(seed):
    draw = random.Random(seed)
    rows, decimal = draw.choice([3, 8, 40, 400]), draw.choice(".,")
    amounts = [draw.randint(1, 99) for _ in range(rows)]
    columns = {f"field {n}": random_column(draw, rows, decimal) for n in range(draw.randint(1, 6))}
    columns["amount"] = amounts, list(map(str, amounts))
    text, ending = io.StringIO(), draw.choice(["\n", "\r\n", "\r"])
    writer = csv.writer(
        text,
        delimiter=draw.choice(",;\t|"),
        lineterminator=ending,
        # Under a lone CR the writer would leave a line feed in a cell unquoted.
        quoting=draw.choice([csv.QUOTE_ALL] + [csv.QUOTE_MINIMAL] * (ending != "\r")),
    )
    trailing = [""] * draw.choice([0, 0, 2])
    if draw.random() < 0.3:
        writer.writerows([["Monthly report"], []])
    body = zip(*(written for _, written in columns.values()), strict=True)
    writer.writerows([*row, *trailing] for row in [list(columns), *body])
    content = text.getvalue().encode(draw.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    return content, {name: values for name, (values, _) in columns.items()}


def assert_is_its_own_request(content, table):
    encoder = Encoder.fit(table, [column.name for column in table.columns[:-1]])
    np.testing.assert_array_equal(request(encoder, content).x, encoder.encode_table(table).x)


@pytest.mark.parametrize("seeds", [range(n, n + 25) for n in range(0, 100, 25)], ids=str)
def test_a_table_in_any_dialect_reads_back_and_is_a_valid_request(seeds):
    for seed in seeds:
        content, expected = random_file(seed)
        table = read(content)
        assert cells(table) == expected, seed
        assert_is_its_own_request(content, table)


def test_any_text_gives_a_table_or_a_clear_refusal():
    draw, tables = random.Random(0), 0
    for _ in range(400):
        with suppress(TuttiError):
            table = read("".join(draw.choices(FRAGMENTS, k=draw.randint(1, 25))))
            assert table.frame.columns == [column.name for column in table.columns]
            tables += 1
    assert tables > 50
