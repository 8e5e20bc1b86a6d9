"""Measure plain learners on real tables with text and identifiers: error, size and speed.

Errors are over the best peer's. The time is that of encoding and predicting rows in process.
"""

from functools import partial

import polars as pl

from benchmarks.support.harness import best_of, figure, print_table
from benchmarks.support.real_data import RealSet, data_arguments, real_sets
from tests.support.problems import answers, model_of
from tutti.model.artifact import dump

KINDS = ("linear", "gradient_boosting", "random_forest")
TIMED_ROWS = 4_000


def measure(data: RealSet, kind: str, rows: int) -> list[str]:
    """Fit one kind to the first `rows` training rows, and return its line of the table."""
    regression = data.task == "regression"
    model = model_of(
        data.train.head(rows),
        {"kind": kind},
        target=data.target,
        task="regression" if regression else "classification",
        validation={"method": "none"},
    )
    outputs = answers(model, data.test).outputs
    error = data.error(outputs[:, 0] if regression else outputs)
    batch = pl.concat([data.test] * (1 + TIMED_ROWS // len(data.test))).head(TIMED_ROWS)
    (seconds,) = best_of(partial(answers, model, batch), repeats=3)
    size, speed = len(dump(model)) / 1e6, 1e6 * seconds / TIMED_ROWS
    return [data.name, kind, f"{error / data.peer_error:.3f}", figure(size), figure(speed)]


def main() -> None:
    parser = data_arguments(__doc__)
    parser.add_argument("--rows", type=int, default=80_000, help="the most rows to train on")
    parser.add_argument("--kinds", nargs="+", default=KINDS[:2], choices=KINDS)
    arguments = parser.parse_args()
    sets, kinds = real_sets(arguments), arguments.kinds
    print_table(
        ["Dataset", "Kind", "Error", "Artifact, MB", "µs a row"],
        (measure(data, kind, arguments.rows) for data in sets for kind in kinds),
    )


if __name__ == "__main__":
    main()
