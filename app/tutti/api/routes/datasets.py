"""Datasets: upload, list, inspect, download and delete."""

from functools import partial
from itertools import chain
from pathlib import PureWindowsPath
from typing import Annotated, Literal
from urllib.parse import quote

from fastapi import Path, Query, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse, StreamingResponse
from pydantic import Field, NonNegativeInt

from tutti.api.dependencies import TASK_SLOT, Actor, RawRequestDep, ServicesDep
from tutti.api.examples import PENGUINS
from tutti.api.negotiation import negotiate
from tutti.api.parameters import PAGE_SIZE, Cursor, IdempotencyKey, Limit, Reason
from tutti.api.routing import strict_router
from tutti.api.uploads import BINARY, file_body, spooled
from tutti.errors import Code, TuttiError
from tutti.schemas.datasets import Dataset, DatasetRows, DeriveQuery, ReadOptions
from tutti.schemas.models import DefaultName
from tutti.schemas.predictions import MEDIA_TYPES
from tutti.spec.base import Page

router = strict_router("/v1/datasets", "Datasets")

Id = Annotated[
    str,
    Path(alias="id", description="An id, or a name (its newest upload).", examples=["penguins"]),
]
MAX_PAGE_CELLS = 5_000_000


class UploadQuery(ReadOptions):
    """An upload's name, and options for reading it."""

    name: str | None = Field(
        None, description="Default: a multipart file's name, or the id.", examples=["penguins"]
    )
    extends: str | None = Field(
        None, description="A dataset whose rows come first, and whose rules and name are taken."
    )


@router.post("", status_code=201, openapi_extra=file_body(csv=PENGUINS))
async def upload_dataset(
    query: Annotated[UploadQuery, Query()],
    raw: RawRequestDep,
    response: Response,
    services: ServicesDep,
    idempotency_key: IdempotencyKey,
    actor: Actor,
) -> Dataset:
    """Store a table. The body is the file, whatever its Content-Type, or a multipart `file`."""
    async with spooled(raw, services) as (path, filename):
        name, store = query.name, services.datasets.upload
        if query.extends is not None:
            store = partial(services.datasets.extend, query.extends)
        elif name is None and filename:
            name = PureWindowsPath(filename.removesuffix(".gz")).stem or None
        dataset = await run_in_threadpool(store, path, name, query, idempotency_key, actor)
    response.headers["location"] = f"/v1/datasets/{dataset.id}"
    return dataset


@router.post("/{id}/derive", status_code=201, dependencies=[TASK_SLOT])
def derive_dataset(
    dataset: Id,
    response: Response,
    services: ServicesDep,
    idempotency_key: IdempotencyKey,
    actor: Actor,
    query: Annotated[DeriveQuery, Query()],
) -> Dataset:
    """Store a copy with other `types` or `missing`. The file is not needed again."""
    derived = services.datasets.derive(dataset, query.name, query.options, idempotency_key, actor)
    response.headers["location"] = f"/v1/datasets/{derived.id}"
    return derived


@router.get("")
def list_datasets(
    services: ServicesDep, limit: Limit = PAGE_SIZE, cursor: Cursor = None
) -> Page[Dataset]:
    """List the datasets."""
    return services.datasets.page(limit, cursor)


@router.get("/{id}")
def get_dataset(dataset: Id, services: ServicesDep) -> Dataset:
    """Get a dataset's columns, their types, and notes on how it was read."""
    return services.datasets.get(dataset)


@router.get("/{id}/model-name")
def get_default_model_name(
    dataset: Id,
    services: ServicesDep,
    target: Annotated[str | None, Query(description="Absent for anomaly detection.")] = None,
) -> DefaultName:
    """Get a name for a model of this dataset and target, which no unrelated model has."""
    return services.default_names.choose(dataset, target)


@router.delete("/{id}", status_code=204)
def delete_dataset(
    dataset: Annotated[str, Path(alias="id")],
    services: ServicesDep,
    actor: Actor,
    reason: Reason = None,
) -> None:
    """Delete a dataset."""
    services.datasets.delete(dataset, actor=actor, reason=reason)


@router.get("/{id}/rows", response_model=DatasetRows, dependencies=[TASK_SLOT])
def get_rows(
    dataset: Id,
    services: ServicesDep,
    limit: Annotated[
        int | None, Query(ge=0, le=100_000, description=f"Default: `{PAGE_SIZE}`.")
    ] = None,
    offset: Annotated[int, Query(ge=0)] = 0,
    row: Annotated[
        tuple[NonNegativeInt, ...],
        Query(max_length=1_000, description="Positions from 0, in place of a page. Repeat it."),
    ] = (),
) -> Response:
    """Get a page of a dataset's rows, or the rows that an analysis names."""
    if row and (offset or limit is not None):
        raise TuttiError(
            Code.INVALID_REQUEST,
            "'row' names the rows to get, so 'offset' and 'limit' do not apply. Leave them out.",
        )
    if limit is None:
        limit = len(row) or PAGE_SIZE
    cells = limit * len(services.datasets.get(dataset).columns)
    if limit > PAGE_SIZE and cells > MAX_PAGE_CELLS:
        raise TuttiError(
            Code.TOO_LARGE,
            f"{limit:,} rows of this dataset are {cells:,} cells, but a page holds at most "
            f"{MAX_PAGE_CELLS:,}. Ask for fewer, or download its file.",
        )
    page = services.datasets.rows(dataset, offset, limit, row)
    return Response(page, media_type=MEDIA_TYPES["json"])


@router.get(
    "/{id}/file",
    response_class=Response,
    responses={200: {"content": {MEDIA_TYPES["csv"]: BINARY, MEDIA_TYPES["parquet"]: BINARY}}},
)
def download_dataset(
    dataset: Id,
    raw: RawRequestDep,
    services: ServicesDep,
    form: Annotated[
        Literal["csv", "parquet"] | None,
        Query(alias="format", description="Default: what `Accept` prefers, or CSV."),
    ] = None,
) -> Response:
    """Download a dataset as CSV or Parquet."""
    chosen = form or negotiate(raw.headers.get(b"accept", b""), ("csv", "parquet"))
    found = services.datasets.get(dataset)
    filename = quote(f"{found.name}.{chosen}", safe="")
    headers = {"content-disposition": f"attachment; filename*=utf-8''{filename}"}
    if chosen == "parquet":
        return FileResponse(services.datasets.file(found.id), 200, headers, MEDIA_TYPES[chosen])
    parts = services.datasets.csv(found.id)
    # The first part is made now, while a failure can still be answered as one.
    return StreamingResponse(chain([next(parts, b"")], parts), 200, headers, MEDIA_TYPES[chosen])
