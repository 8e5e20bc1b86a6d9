"""A batch job: score a dataset part by part into a new dataset."""

from collections import Counter, deque
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import NamedTuple

import polars as pl

from tutti.data.cells import Column
from tutti.data.infer.schema import table_from_frame
from tutti.data.table import Table, scan_parquet
from tutti.errors import quoted
from tutti.inference import predict
from tutti.model.model import Model
from tutti.schemas.card import Progress
from tutti.schemas.jobs import BatchRequest, JobDetails
from tutti.services.datasets import DatasetFile
from tutti.services.names import MAX_TITLE
from tutti.training.core.executor import FitExecutor
from tutti.worker.jobs.context import JobContext, retry_on_outage


class Scored(NamedTuple):
    frame: pl.DataFrame
    unseen: dict[str, int]


def run_batch(job: JobContext, file: DatasetFile, crew: FitExecutor) -> None:
    services, source = job.services, file.dataset
    request = BatchRequest.model_validate_json(job.claim.request)
    number, model = retry_on_outage(lambda: services.models.resolve(request.model, request.version))
    unseen: Counter[str] = Counter()
    with ExitStack() as scratch:
        parts: list[Path] = []
        rows = 0
        for scored in _scored_parts(model, file, request.keep, crew):
            parts.append(scratch.enter_context(services.scratch()))
            scored.frame.write_parquet(parts[-1], compression="lz4", statistics=False)
            unseen.update(scored.unseen)
            rows += scored.frame.height
            job.report(Progress(share=0.9 * rows / source.rows, stage="scoring"))

        job.report(Progress(share=0.9, stage="storing"))
        whole = scratch.enter_context(services.scratch())
        scan_parquet(parts).sink_parquet(whole, compression="lz4", statistics=False)
        notes = [f"Scored by version {number} of {quoted(request.model)} from {source.id}."]
        notes += [
            f"Column {quoted(name)} has {count:,} cells with levels that training did not. "
            "They count as missing or rare."
            for name, count in unseen.items()
        ]
        by_name = {column.name: column for column in source.columns}
        columns = _describe(whole, [by_name[name] for name in request.keep])
        name = f"{request.model}-v{number}-{source.name}"[:MAX_TITLE]
        made = retry_on_outage(lambda: services.datasets.store(whole, name, rows, columns, notes))

    details = JobDetails(
        model=request.model,
        version=number,
        task=model.card.task,
        rows_used=rows,
        notes=notes[1:],
        result={"dataset": made.dataset.id, "rows": rows},
    )
    retry_on_outage(lambda: services.results.finish(job.claim, details, made))


def _scored_parts(
    model: Model, file: DatasetFile, keep: list[str], crew: FitExecutor
) -> Iterator[Scored]:
    """In order. Only as many parts are read ahead as keep the crew busy, which bounds memory."""
    shared = crew.broadcast(model)
    pending: deque[Future[Scored]] = deque()
    for offset, part in file.chunks(len(model.encoder.features) + len(model.card.classes or [])):
        pending.append(crew.pool.submit(partial(_score, part, offset, keep), shared))
        if len(pending) > crew.concurrency:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


def _score(part: Table, offset: int, keep: list[str], model: Model) -> Scored:
    encoded = model.encoder.encode_table(part, first_row=offset)
    kept = pl.DataFrame([part.frame.get_column(name) for name in keep])
    return Scored(predict(model, encoded).to_frame(kept), encoded.unseen)


def _describe(path: Path, kept: list[Column]) -> list[Column]:
    """Kept columns hold what they held. The others are counted, one in memory at a time."""
    scan = scan_parquet(path)
    names = scan.collect_schema().names()
    columns = [column.with_changes(name=name) for column, name in zip(kept, names, strict=False)]
    for position in range(len(kept), len(names)):
        columns += table_from_frame(scan.select(pl.nth(position)).collect()).columns
    return columns
