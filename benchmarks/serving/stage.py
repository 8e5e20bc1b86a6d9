"""The table, the trained models and the request bodies that the serving benchmarks share."""

import argparse
import io
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson
import polars as pl

from benchmarks.support.harness import Synthetic, synthetic
from tests.support.service import Service

TRAINING_ROWS, BATCH_ROWS = 20_000, 200_000
ROUNDS, LEAVES = 300, 31
SPECS = {
    "forest": {"kind": "random_forest", "n_estimators": 100},
    "boosted": {
        "kind": "gradient_boosting",
        "n_estimators": ROUNDS,
        "max_leaf_nodes": LEAVES,
        "early_stopping": False,
    },
}
ARROW = "application/vnd.apache.arrow.file"


@dataclass(frozen=True)
class Stage:
    """The home folder and the data that a serving benchmark runs on."""

    home: Path
    train: Synthetic
    test: Synthetic
    seconds: int
    """How long one run of wrk lasts."""

    @classmethod
    def at(cls, home: Path, seconds: int) -> "Stage":
        return cls(home, *synthetic(TRAINING_ROWS + BATCH_ROWS).split(TRAINING_ROWS), seconds)

    def upload(self, service: Service, rows: int = TRAINING_ROWS) -> dict[str, Any]:
        frame = pl.DataFrame(self.train.x, self.train.names).with_columns(
            y=self.train.y.astype(int)
        )
        return service.upload(_as_arrow(frame.head(rows)))

    def publish(self, service: Service) -> None:
        """Train and publish each of `SPECS`."""
        dataset = self.upload(service)
        for name, spec in SPECS.items():
            service.train(dataset, "y", spec, model=name, validation={"method": "none"})

    def frame(self, rows: int) -> pl.DataFrame:
        return pl.DataFrame(self.test.x[:rows], self.test.names, orient="row")

    def json(self, rows: int) -> bytes:
        return orjson.dumps({"rows": self.frame(rows).to_dicts()})

    def arrow(self, rows: int) -> bytes:
        return _as_arrow(self.frame(rows))


def stage_arguments(description: str | None, parts: Iterable[str]) -> argparse.Namespace:
    """Parse the options that the serving benchmarks share."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--only", choices=parts, action="append", help="run just these parts")
    parser.add_argument("--seconds", type=int, default=3, help="the length of one run of wrk")
    return parser.parse_args()


def ydf_boosted(columns: dict[str, Any]) -> Any:
    """Train YDF's boosted model of `y`, with as many trees and leaves as Tutti's."""
    import ydf  # Here, so that other peers' processes do not load it.

    return ydf.GradientBoostedTreesLearner(
        label="y",
        num_trees=ROUNDS,
        growing_strategy="BEST_FIRST_GLOBAL",
        max_num_nodes=LEAVES,
        max_depth=-1,
        early_stopping="NONE",
        validation_ratio=0.0,
    ).train(columns, verbose=0)


def route(service: Service, model: str = "forest") -> str:
    """Return a model's prediction URL."""
    return f"{service.url}/v1/models/{model}/predict"


def _as_arrow(frame: pl.DataFrame) -> bytes:
    frame.write_ipc(sink := io.BytesIO())
    return sink.getvalue()
