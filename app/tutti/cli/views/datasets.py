"""A dataset's columns and rows."""

import json
from collections.abc import Iterable
from typing import TYPE_CHECKING

from tutti.cli.output import print_line, print_notes, print_table
from tutti.errors import counted

if TYPE_CHECKING:
    from tutti.schemas.datasets import Dataset, DatasetRows


def dataset_line(dataset: "Dataset") -> str:
    """Return a dataset's id, name and shape, as a sentence."""
    name = "" if dataset.name == dataset.id else f" ({dataset.name})"
    shape = f"{counted(dataset.rows, 'row')}, {counted(len(dataset.columns), 'column')}"
    return f"Dataset {dataset.id}{name}: {shape}."


def show_dataset(dataset: "Dataset") -> None:
    """Print a dataset's shape, columns and notes."""
    print_line(dataset_line(dataset))
    print_line()
    print_table(
        ["column", "type", "missing", "distinct"],
        ([column.name, column.type, column.missing, column.distinct] for column in dataset.columns),
    )
    print_notes(dataset.notes)


def show_rows(numbers: Iterable[int], page: "DatasetRows") -> None:
    """Print rows beside their numbers, which count from 0 as an analysis does."""
    if not page.rows:
        print_line("There are no such rows.")
        return
    print_table(
        ["row", *page.rows[0]],
        (
            [number, *map(exact, row.values())]
            for number, row in zip(numbers, page.rows, strict=False)
        ),
    )


def exact(value: object) -> str | None:
    """Return a user's value as text, where a table would round a number."""
    return value if value is None or isinstance(value, str) else json.dumps(value)
