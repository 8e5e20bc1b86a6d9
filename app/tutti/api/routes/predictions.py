"""The prediction route as the router and OpenAPI know it. The front door answers it sooner."""

from typing import Annotated, Any

from fastapi import Query, Response

from tutti.api.dependencies import AppStateDep, ModelName, RawRequestDep
from tutti.api.examples import PENGUIN
from tutti.api.openapi import SCHEMAS
from tutti.api.protocols.native import ROUTE, predict
from tutti.api.routing import role, strict_router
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
async def predict_rows(
    name: ModelName,
    query: Annotated[PredictionQuery, Query()],
    call: RawRequestDep,
    context: AppStateDep,
) -> Response:
    """Score `rows`, `columns` or any table file. `Accept` picks JSON, CSV, Arrow or Parquet."""
    body, media_type, status, headers = await predict(context.dispatcher, call, name)
    response = Response(body, status, media_type=media_type.decode())
    response.raw_headers += headers
    return response
