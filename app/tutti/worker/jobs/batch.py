"""A batch job: predict for a dataset, a chunk at a time, into a new dataset."""

import math
from collections import Counter, deque
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import polars as pl

from tutti.data.cells import Column
from tutti.data.encoding.invalid_rows import blank_invalid_cells
from tutti.data.infer.schema import table_from_frame
from tutti.data.series import null_where
from tutti.data.table import Table, scan_parquet
from tutti.errors import Code, TuttiError, counted, quoted
from tutti.inference import PredictOptions, predict
from tutti.inference.explain import max_explained_rows
from tutti.model.model import Model
from tutti.schemas.card import Progress
from tutti.schemas.jobs import BatchRequest, JobDetails
from tutti.services.dataset_file import DatasetFile
from tutti.services.names import MAX_TITLE
from tutti.training.core.executor import FitExecutor
from tutti.worker.jobs.context import JobContext
from tutti.worker.retries import retry_on_outage


class PredictedChunk(NamedTuple):
    """One chunk's output columns, and its count of unseen values by input column.

    The last column says why a row has no prediction, and is null for the others.
    """

    frame: pl.DataFrame
    unseen: dict[str, int]


def run_batch(job: JobContext, file: DatasetFile, executor: FitExecutor) -> None:
    """Predict for every row of the dataset, and store the result as a new dataset."""
    services, source = job.services, file.dataset
    request = BatchRequest.model_validate_json(job.claim.request)
    number, model = retry_on_outage(services.models.resolve, request.model, request.version)
    unseen: Counter[str] = Counter()
    with ExitStack() as scratch:
        paths: list[Path] = []
        rows = failed = 0
        for chunk in _predict_chunks(model, file, request, executor):
            paths.append(scratch.enter_context(services.scratch()))
            chunk.frame.write_parquet(paths[-1], compression="lz4", statistics=False)
            unseen.update(chunk.unseen)
            rows += chunk.frame.height
            failed += (errors := chunk.frame.to_series(-1)).count()
            job.report(Progress(share=0.9 * rows / source.rows, stage="scoring"))

        job.report(Progress(share=0.9, stage="storing"))
        merged = scratch.enter_context(services.scratch())
        if failed == rows:
            raise TuttiError(Code.INVALID_VALUE, f"No row can be predicted. {errors[-1]}")
        scan_parquet(paths).drop([] if failed else [errors.name]).sink_parquet(
            merged, compression="lz4", statistics=False
        )
        notes = [f"Predicted by version {number} of {quoted(request.model)} from {source.id}."]
        notes += [
            f"Column {quoted(name)} has {count:,} cells with values not seen in training. "
            "They count as missing or rare."
            for name, count in unseen.items()
        ]
        if failed:
            notes.append(
                f"No prediction for {counted(failed, 'row')} with an invalid cell. "
                f"Column {quoted(errors.name)} says why."
            )
        by_name = {column.name: column for column in source.columns}
        columns = _describe(merged, [by_name[name] for name in request.keep])
        name = f"{request.model}-v{number}-{source.name}"[:MAX_TITLE]
        output = retry_on_outage(services.datasets.store, merged, name, rows, columns, notes)

    details = JobDetails(
        model=request.model,
        version=number,
        task=model.card.task,
        rows_used=rows - failed,
        notes=notes[1:],
        result={"dataset": output.dataset.id, "rows": rows},
    )
    retry_on_outage(services.results.finish, job.claim, details, output)


def _predict_chunks(
    model: Model, file: DatasetFile, request: BatchRequest, executor: FitExecutor
) -> Iterator[PredictedChunk]:
    """Yield each chunk's predictions, in order.

    Only as many chunks are read ahead as keep the executor busy, which bounds memory.
    """
    width = len(model.encoder.features) + len(model.card.classes or [])
    # Explaining is slow, so even a small dataset is divided among the executor's threads.
    share = math.ceil(file.dataset.rows / executor.concurrency)
    max_rows = min(max_explained_rows(model), share) if request.explain else None
    # Dates that were stored as text have their order settled here, once for all the chunks.
    texts = [column.name for column in file.dataset.columns if column.type in ("category", "text")]
    encoder = model.encoder.with_date_orders(texts, lambda name: file.table([name]).frame[name])
    shared = executor.broadcast(replace(model, encoder=encoder))
    pending: deque[Future[PredictedChunk]] = deque()
    for _, chunk in file.chunks(width, max_rows):
        pending.append(executor.pool.submit(partial(_predict_chunk, chunk, request), shared))
        if len(pending) > executor.concurrency:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


def _predict_chunk(chunk: Table, request: BatchRequest, model: Model) -> PredictedChunk:
    inputs, errors = blank_invalid_cells(model.encoder, model.encoder.inputs_of(chunk))
    encoded = model.encoder.encode_frame(inputs)
    kept = pl.DataFrame([chunk.frame.get_column(name) for name in request.keep])
    options = PredictOptions(interval=request.interval, explain=request.explain)
    frame = predict(model, encoded, options).to_frame(kept)
    outputs = frame.get_columns()[kept.width :]
    name = "error"
    while name in frame.columns:
        name += "_"
    blanked = (null_where(cells, errors.is_not_null()) for cells in outputs)
    return PredictedChunk(frame.with_columns(*blanked, errors.alias(name)), encoded.unseen)


def _describe(path: Path, kept: list[Column]) -> list[Column]:
    """Describe the output's columns. Kept ones are known; the others are read one at a time."""
    scan = scan_parquet(path)
    names = scan.collect_schema().names()
    columns = [column.with_changes(name=name) for column, name in zip(kept, names, strict=False)]
    for position in range(len(kept), len(names)):
        columns += table_from_frame(scan.select(pl.nth(position)).collect()).columns
    return columns
