"""Compare each kind's prediction time with scikit-learn's, on tables of many shapes.

Both sides get the same bytes and give probabilities, and are charged the processor time of all
their threads. Reading a body is the same work for every kind, so it is timed once for each side,
and added to the time of each model.

    python -m benchmarks.serving.wide [--kinds linear svm] [--columns 10] [--all]
"""

import argparse
import io
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import product
from typing import Any

import numpy as np
import orjson
import pandas as pd
import polars as pl
from threadpoolctl import threadpool_limits

from benchmarks.serving.wide_kinds import Pairing, pairings
from benchmarks.support.harness import LEVELS, figure, print_table, synthetic
from tutti.data.encoding import Encoded, Encoder
from tutti.data.infer.schema import table_from_frame
from tutti.data.io.json import parse_json
from tutti.data.io.request_files import read_request
from tutti.data.table import Table
from tutti.inference import predict
from tutti.inference.chunked_json import LONG_BYTES
from tutti.inference.inputs import encode_in_chunks
from tutti.model.model import Model
from tutti.planning import plan_training
from tutti.schemas.datasets import ReadOptions
from tutti.schemas.training import TrainingRequest
from tutti.settings import Limits
from tutti.training.core.executor import thread_executor
from tutti.training.train import train

FORMATS = ("JSON", "CSV", "Arrow")
TRAINING_ROWS = {10: 2000, 1000: 400}
BATCHES = {10: (100_000, 10_000, 1000), 1000: (1000, 200)}
BATCH_SECONDS = 0.4
"""A batch is the largest that scikit-learn's model is expected to answer within this."""
LIMITS, OPTIONS = Limits(), ReadOptions()


@dataclass(frozen=True)
class Shape:
    """The width, number of classes and column types of a table."""

    columns: int
    classes: int
    categorical: bool

    def __str__(self) -> str:
        table = "half categories, missing values" if self.categorical else "numbers"
        return f"{self.columns:,} columns ({table}), {self.classes} classes"


@dataclass(frozen=True)
class Timing:
    """One case's times to read and to predict, each in seconds as (Tutti's, scikit-learn's)."""

    kind: str
    shape: Shape
    rows: int
    body: str
    reading: tuple[float, float]
    model: tuple[float, float]

    @property
    def ratio(self) -> float:
        return (self.reading[1] + self.model[1]) / (self.reading[0] + self.model[0])

    @property
    def model_ratio(self) -> float:
        return self.model[1] / self.model[0]

    @property
    def cells(self) -> list[str]:
        times = [figure(1e6 * sum(side)) for side in zip(self.reading, self.model, strict=True)]
        ratios = [f"{ratio:.2f}x" for ratio in (self.ratio, self.model_ratio)]
        return [self.kind, str(self.shape), f"{self.rows:,}", self.body, *times, *ratios]


def make_frame(shape: Shape, rows: int) -> pl.DataFrame:
    """Make a synthetic table of this shape, with the target `y`."""
    categories = shape.columns // 2 * shape.categorical
    missing = 0.05 * shape.categorical
    table = synthetic(rows, shape.columns, shape.classes, categories=categories, missing=missing)
    frame = pl.DataFrame(table.x.round(5), table.names, nan_to_null=True)
    levels = {float(code): f"level_{code}" for code in range(LEVELS)}
    named = pl.col(table.names[:categories]).replace_strict(levels, return_dtype=pl.String)
    return frame.with_columns(named, y=table.y.astype(np.int64))


def to_bytes(frame: pl.DataFrame, body: str) -> bytes:
    """Serialise a frame in one of `FORMATS`."""
    if body == "JSON":
        return b'{"rows":' + frame.write_json().encode() + b"}"
    sink = io.BytesIO()
    if body == "CSV":
        frame.write_csv(sink)
    else:
        frame.write_ipc(sink, compat_level=pl.CompatLevel.oldest())
    return sink.getvalue()


def tutti_reads(encoder: Encoder, data: bytes, body: str) -> Encoded:
    """Parse and encode a request body as the predict route does."""
    if body == "JSON":
        if len(data) > LONG_BYTES and (
            encoded := encode_in_chunks(data, encoder, LIMITS, lambda _: None)
        ):
            return encoded
        return encoder.encode_rows(parse_json(data, LIMITS)["rows"])
    return encoder.encode_frame(read_request(data, encoder.expected_columns, OPTIONS, LIMITS))


def pandas_reads(data: bytes, body: str) -> pd.DataFrame:
    """Parse a request body with pandas."""
    if body == "JSON":
        return pd.DataFrame(orjson.loads(data)["rows"])
    return (pd.read_csv if body == "CSV" else pd.read_feather)(io.BytesIO(data))


def fit_tutti(pairing: Pairing, table: Table) -> Model:
    """Train a pairing's spec on one thread, without validation."""
    goal = {"task": "anomaly", "exclude": ["y"]} if pairing.is_anomaly_model else {"target": "y"}
    job = {"dataset": "d", "model": "m", "ensemble": pairing.spec, "validation": {"method": "none"}}
    request = TrainingRequest.model_validate(job | goal)
    plan = plan_training(request, table, LIMITS, lambda name, number: {}[name, number])
    with thread_executor(1) as executor:
        return train(
            plan,
            table,
            dataset_hash="",
            executor=executor,
            started=time.time(),
            on_progress=lambda _: None,
        ).model


def cpu_seconds(work: Callable[[], Any]) -> float:
    """Return the processor time of one call, over all threads."""
    started = time.process_time()
    work()
    return time.process_time() - started


def seconds(ours: Callable[[], Any], theirs: Callable[[], Any]) -> tuple[float, float]:
    """Return each function's best processor time. Quick ones are repeated more often."""
    pairs = [(cpu_seconds(ours), cpu_seconds(theirs))]
    for _ in range(int(np.clip(0.04 / pairs[0][1], 1, 20))):
        pairs.append((cpu_seconds(ours), cpu_seconds(theirs)))
    return min(pair[0] for pair in pairs), min(pair[1] for pair in pairs)


def time_kinds(shape: Shape, kinds: list[str] | None) -> Iterator[Timing]:
    """Yield a timing for each kind, batch size and format, on a table of this shape."""
    training, batches = TRAINING_ROWS[shape.columns], BATCHES[shape.columns]
    frame = make_frame(shape, training + batches[0])
    table, test = table_from_frame(frame.head(training)), frame.drop("y").slice(training)
    encoder = Encoder.fit(table, test.columns)
    known = table.frame.drop("y").to_pandas()

    @cache
    def reading(rows: int, body: str) -> tuple[float, float]:
        data = to_bytes(test.head(rows), body)
        return seconds(partial(tutti_reads, encoder, data, body), partial(pandas_reads, data, body))

    @cache
    def inputs(rows: int) -> tuple[Encoded, pd.DataFrame]:
        return encoder.encode_frame(test.head(rows)), test.head(rows).to_pandas()

    for pairing in pairings(wide=shape.columns > 100):
        if kinds and pairing.spec["kind"] not in kinds:
            continue
        model, original = fit_tutti(pairing, table), pairing.fit(known, table.frame["y"].to_numpy())
        assert model.encoder.features == encoder.features
        trial = cpu_seconds(partial(original, inputs(batches[-1])[1]))
        affordable = (rows for rows in batches if trial * rows / batches[-1] < BATCH_SECONDS)
        for rows in (1, 32, next(affordable, batches[-1])):
            encoded, cells = inputs(rows)
            predicting = seconds(partial(predict, model, encoded), partial(original, cells))
            for body in FORMATS:
                yield Timing(pairing.kind, shape, rows, body, reading(rows, body), predicting)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kinds", nargs="+")
    parser.add_argument("--columns", nargs="+", type=int, choices=BATCHES, default=list(BATCHES))
    parser.add_argument("--all", action="store_true", help="Print every case, not the worst.")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    shapes = (Shape(*each) for each in product(options.columns, (2, 26), (False, True)))
    with threadpool_limits(1):
        found = [timing for shape in shapes for timing in time_kinds(shape, options.kinds)]
    found.sort(key=lambda timing: timing.ratio)

    header = ["Kind", "Table", "Rows", "Body", "Tutti, us", "scikit-learn, us", "Ratio", "Model"]
    shown = None if options.all else 15
    slower = sum(timing.ratio < 1 for timing in found)
    median = np.median([timing.ratio for timing in found])
    print(f"Tutti is slower in {slower} of {len(found)} cases. The median ratio is {median:.1f}x.")
    print("'Model' is the ratio without reading. A batch has 100,000 rows where time allows:")
    print(f"at most 1,000 at 1,000 columns, and fewer if scikit-learn needs {BATCH_SECONDS} s.")
    print("\nWorst first:\n")
    print_table(header, (timing.cells for timing in found[:shown]))
    print("\nReading alone:\n")
    readings = {(timing.shape, timing.rows, timing.body): timing.reading for timing in found}
    by_reading = sorted(readings.items(), key=lambda item: item[1][1] / item[1][0])
    print_table(
        ["Table", "Rows", "Body", "Tutti, us", "pandas, us"],
        (
            [str(shape), f"{rows:,}", body, figure(1e6 * ours), figure(1e6 * theirs)]
            for (shape, rows, body), (ours, theirs) in by_reading[:shown]
        ),
    )
    print("\nEach kind's worst model ratio:\n")
    by_model = sorted(found, key=lambda timing: timing.model_ratio)
    worst = {timing.kind: timing for timing in reversed(by_model)}
    print_table(header, (timing.cells for timing in by_model if worst[timing.kind] is timing))


if __name__ == "__main__":
    main()
