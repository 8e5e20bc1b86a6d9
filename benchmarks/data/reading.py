"""Reading and encoding tables: `python -m benchmarks.data.reading [--megabytes N]`."""

import argparse
import multiprocessing
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import orjson
import polars as pl

from tutti.data.encoding import Encoder
from tutti.data.infer.schema import read_table
from tutti.data.table import Table, write_parquet
from tutti.schemas.datasets import ReadOptions
from tutti.settings import Limits

MEGABYTE = 10**6


def numbers(rows: int, columns: int = 20) -> pl.DataFrame:
    """Make a table of numeric columns."""
    values = np.random.default_rng(0).normal(size=(rows, columns)).round(6)
    return pl.DataFrame(values, schema=[f"x{column}" for column in range(columns)])


def mixed(rows: int) -> pl.DataFrame:
    """Make a table of ten floats, five integers, three categories, a date and a boolean."""
    random = np.random.default_rng(0)
    counts = {f"n{n}": random.integers(0, 10 ** (n + 1), rows) for n in range(5)}
    levels = {
        f"c{size}": pl.Series([f"level {n}" for n in range(size)])[random.integers(0, size, rows)]
        for size in (3, 40, 2000)
    }
    day = pl.Series(random.integers(18_000, 20_000, rows)).cast(pl.Date)
    flag = pl.Series(["No", "Yes"])[random.integers(0, 2, rows)]
    return numbers(rows, 10).with_columns(**counts, **levels, day=day, flag=flag)


def ready(path: Path) -> Table:
    """Read, describe and store a file, as an upload does."""
    table = read_table(path, ReadOptions(), Limits())
    write_parquet(table, path.with_suffix(".parquet"))
    return table


def peak_megabytes(path: Path) -> float:
    """Return the peak memory of a process that reads the file, libraries included (Linux)."""
    ready(path)
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / MEGABYTE


def results(folder: Path, megabytes: int) -> Iterator[object]:
    """Yield the time and memory of reading each generated file."""
    # The harness loads scikit-learn, which must stay out of the process whose memory is measured.
    from benchmarks.support.harness import Result, best_of

    def beside_polars(work: str, path: Path, target: float | None, **dialect: object) -> Result:
        works = (lambda: ready(path)), (lambda: pl.read_csv(path, **dialect))
        ours, theirs = best_of(*works, repeats=3)
        return Result(work, "s", ours, "polars.read_csv", theirs, target)

    large, small = folder / "large.csv", folder / "small.csv"
    for kind, make in (("numeric", numbers), ("mixed", mixed)):
        frame = make(megabytes * MEGABYTE * 1000 // len(make(1000).write_csv()))
        frame.write_csv(large)
        frame.head(frame.height // 10).write_csv(small)
        del frame
        title = f"{megabytes} MB {kind} CSV"
        timed = beside_polars(f"{title}, read and stored", large, 1 / 3)
        yield timed
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            peak = fresh.submit(peak_megabytes, large).result()
        yield Result(f"{title}, peak memory", "MB", peak, "4x the file", 4 * megabytes, 1)
        (tenth,) = best_of(lambda: ready(small), repeats=3)
        yield Result(f"{title}, growth", "s", timed.ours, "12x a tenth of it", 12 * tenth, 1)

    numbers(1000, 5000).write_csv(large)
    yield beside_polars("5,000 columns by 1,000 rows", large, None)
    european = {"separator": ";", "decimal_comma": True}
    numbers(100_000).write_csv(large, **european)
    yield beside_polars("2,000,000 numbers with decimal commas", large, None, **european)

    frame = numbers(200_000)
    table = read_table(frame.head(1000).write_csv().encode(), ReadOptions(), Limits())
    encoder = Encoder.fit(table, frame.columns)
    works = (lambda: encoder.encode_frame(frame)), (lambda: frame.to_numpy(order="c"))
    ours, theirs = best_of(*works)
    yield Result("Encode a 200,000 x 20 frame", "ms", 1e3 * ours, "polars to_numpy", 1e3 * theirs)
    for count in (1, 1000):
        body = orjson.dumps(frame.head(count).to_dicts())
        rows = orjson.loads(body)
        works = (lambda r=rows: encoder.encode_rows(r)), (lambda b=body: orjson.loads(b))
        ours, theirs = best_of(*works, calls=10_000 // count)
        yield Result(f"Encode {count:,} x 20 JSON", "us", 1e6 * ours, "parsing it", 1e6 * theirs)


def main() -> None:
    from benchmarks.support.harness import print_results

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=200, help="the size of the large files")
    megabytes = parser.parse_args().megabytes
    with tempfile.TemporaryDirectory() as folder:
        print_results(results(Path(folder), megabytes))


if __name__ == "__main__":
    main()
