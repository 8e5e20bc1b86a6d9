"""One model's own OpenAPI document: its predict route, with its columns, types and labels.

It is OpenAPI 3.0 with no unions or defaults, which every client generator reads alike.
"""

from collections.abc import Sequence
from typing import Any

from tutti.api.errors import PROBLEM_JSON
from tutti.api.openapi import SCHEMAS
from tutti.data.cells import Column
from tutti.schemas.models import Version
from tutti.spec.base import Label

Schema = dict[str, Any]

_STRING: Schema = {"type": "string"}
_NUMBER: Schema = {"type": "number", "format": "double"}
_INTEGER: Schema = {"type": "integer", "format": "int64"}
_BOOLEAN: Schema = {"type": "boolean"}
_CELLS: dict[str, Schema] = {
    "number": _NUMBER,
    "boolean": _BOOLEAN,
    "tags": {"type": "array", "items": _STRING},
}
_EXPOSURE = _NUMBER | {"minimum": 0, "description": "The exposure, which cannot be missing."}
_ID = _STRING | {"description": "The id by which an outcome finds this row in the prediction log."}
_LABELS = {bool: _BOOLEAN, int: _INTEGER, float: _NUMBER, str: _STRING}


def model_document(version: Version, columns: Sequence[Column], id_column: str | None) -> Schema:
    """Return the document for a version's model, as that version takes and answers requests.

    `columns` are its encoder's, and `id_column` is that of the model's prediction log, if any.
    """
    operation = {
        "operationId": "predict",
        "parameters": [
            _query("version", _STRING, "A number or an alias. Default: live."),
            _query("interval", _NUMBER, "Add intervals or label sets that cover this share."),
        ],
        "requestBody": {"required": True, "content": _content("PredictionRequest")},
        "responses": {
            "200": {
                "description": "A prediction for each row.",
                "content": _content("Predictions"),
            },
            "default": {"description": "An error.", "content": _content("Problem", PROBLEM_JSON)},
        },
    }
    problem = {"status": _INTEGER, "title": _STRING, "detail": _STRING, "code": _STRING}
    return {
        "openapi": "3.0.3",
        "info": {"title": version.model, "version": str(version.version)},
        "paths": {f"/v1/models/{version.model}/predict": {"post": operation}},
        "security": [{"key": []}],
        "components": {
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
            "schemas": {
                "Row": _row(version, columns, id_column),
                "PredictionRequest": _object({"rows": _array({"$ref": SCHEMAS + "Row"})}),
                "Predictions": _predictions(version),
                "Problem": _object(problem),
            },
        },
    }


def _row(version: Version, columns: Sequence[Column], id_column: str | None) -> Schema:
    levels = {column.name: column.levels for column in version.columns}
    cells = {column.name: _cell(column, levels[column.name]) for column in columns}
    if version.exposure is not None:
        cells[version.exposure] = _EXPOSURE
    return _object(cells, None if id_column is None or id_column in cells else {id_column: _ID})


def _cell(column: Column, levels: list[Label] | None) -> Schema:
    """Return a cell's schema. Levels are no `enum`, since a request may bring a new one."""
    schema = _CELLS.get(column.type, _STRING) | {"nullable": True}
    unit = "seconds" if column.duration else column.unit
    description = f"A {column.type} column{f', in {unit}' if unit else ''}. Null is missing."
    if levels:
        schema |= {"example": levels[0], "x-levels": levels}
    return schema | {"description": description}


def _predictions(version: Version) -> Schema:
    always = {"model": _STRING, "version": _INTEGER}
    sometimes = {"warnings": _array(_STRING)}
    if version.classes:
        label = _LABELS[type(version.classes[-1])] | {"enum": version.classes}
        # A vote with no majority predicts null.
        abstains = getattr(version.ensemble, "combine", None) == "majority"
        prediction = label | {"nullable": True, "enum": [*version.classes, None]}
        always["predictions"] = _array(prediction if abstains else label)
        always |= {"classes": _array(label), "probabilities": _array(_array(_NUMBER))}
        sometimes["sets"] = _array(_array(label))
    elif version.task == "anomaly":
        always |= {"predictions": _array(_BOOLEAN), "scores": _array(_NUMBER)}
    else:
        always["predictions"] = _array(_NUMBER)
        sometimes["intervals"] = _array(_array(_NUMBER))
    if version.quantiles:
        always["quantiles"] = _object({str(level): _array(_NUMBER) for level in version.quantiles})
    return _object(always, sometimes)


def _object(required: Schema, optional: Schema | None = None) -> Schema:
    return {"type": "object", "required": [*required], "properties": required | (optional or {})}


def _array(items: Schema) -> Schema:
    return {"type": "array", "items": items}


def _query(name: str, schema: Schema, description: str) -> Schema:
    return {"name": name, "in": "query", "schema": schema, "description": description}


def _content(name: str, media_type: str = "application/json") -> Schema:
    return {media_type: {"schema": {"$ref": SCHEMAS + name}}}
