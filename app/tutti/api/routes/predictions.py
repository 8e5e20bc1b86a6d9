"""The prediction route as OpenAPI describes it, for all models and for each.

`protocols.native` answers it.
"""

from typing import Annotated, Any

from anyio import from_thread
from fastapi import Query

from tutti.api.dependencies import AppStateDep
from tutti.api.examples import PENGUIN
from tutti.api.model_openapi import model_document
from tutti.api.openapi import SCHEMAS
from tutti.api.parameters import ModelName
from tutti.api.protocols.native import ROUTE
from tutti.api.routing import described_only, role, strict_router
from tutti.api.uploads import BINARY, file_body
from tutti.schemas.predictions import MEDIA_TYPES, PredictionQuery, Predictions

router = strict_router("", "Predictions")

FILES = file_body()["requestBody"]["content"]
JSON = {"schema": {"$ref": SCHEMAS + "PredictionRequest"}, "example": {"rows": [PENGUIN]}}
BODY = {"requestBody": {"required": True, "content": {"application/json": JSON, **FILES}}}
TABLES: dict[str, Any] = {kind: BINARY for form, kind in MEDIA_TYPES.items() if form != "json"}


@router.post(
    ROUTE,
    name="predict",
    response_model=Predictions,
    responses={200: {"content": TABLES}},
    openapi_extra=role("predict") | BODY,
)
async def predict_rows(name: ModelName, query: Annotated[PredictionQuery, Query()]) -> None:
    """Predict `rows`, `columns` or any table file. `Accept` picks JSON, CSV, Arrow or Parquet."""
    await described_only()


@router.get("/v1/models/{name}/openapi.json", openapi_extra=role("predict"))
def describe_model(
    name: ModelName,
    state: AppStateDep,
    version: Annotated[str | None, Query(description="A number or an alias.")] = None,
) -> dict[str, Any]:
    """Get an OpenAPI document of this model's predict route, with its columns, types and labels."""
    catalog = state.services.catalog.current()
    number, log = catalog.route(name, version).version, catalog.entry(name).log
    columns = from_thread.run(state.dispatcher.resolve, name, str(number)).model.encoder.columns
    id_column = None if log is None else log.id_column
    return model_document(state.services.models.version(name, number), columns, id_column)
