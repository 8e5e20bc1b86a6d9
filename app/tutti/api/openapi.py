"""The OpenAPI document: FastAPI's, with Tutti's error responses and authentication."""

import json
from typing import Any

from fastapi import FastAPI
from pydantic.json_schema import models_json_schema

from tutti.api.errors import PROBLEM_JSON
from tutti.api.routing import ROLE
from tutti.schemas.predictions import PredictionRequest
from tutti.spec.base import ProblemDetails

SCHEMAS = "#/components/schemas/"
EVENTS = "text/event-stream"
DESCRIPTION = (
    "Upload a table, train an ensemble on it, and query predictions. The examples work in turn "
    "from the top: upload the dataset, train, predict. An operation's `x-role` is the least role "
    "that its key needs."
)


class TuttiFastAPI(FastAPI):
    """FastAPI, with a corrected OpenAPI document."""

    def openapi(self) -> dict[str, Any]:
        """Return the document, which is built on first use."""
        if self.openapi_schema is None:
            _correct(super().openapi())
        return super().openapi()


def _describe_defaults(schema: dict[str, Any]) -> None:
    """Move optional fields' defaults into their descriptions.

    Generators make a field with a `default` required, and so refuse the shortest requests.
    """
    for name, field in schema.get("properties", {}).items():
        if name == "kind" and "default" in field:
            schema["required"] = [*dict.fromkeys([name, *schema.get("required", ())])]
        elif name not in schema.get("required", ()) and "default" in field:
            default = f"Default: `{json.dumps(field.pop('default'))}`."
            field["description"] = f"{field.get('description', '')} {default}".lstrip()


def _correct(document: dict[str, Any]) -> None:
    components = document["components"]
    _, more = models_json_schema(
        [(ProblemDetails, "serialization"), (PredictionRequest, "validation")],
        ref_template=SCHEMAS + "{model}",
    )
    components["schemas"] |= more["$defs"]
    for schema in components["schemas"].values():
        _describe_defaults(schema)
    del components["schemas"]["HTTPValidationError"], components["schemas"]["ValidationError"]
    components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    document["security"] = [{"key": []}]

    problem = {PROBLEM_JSON: {"schema": {"$ref": SCHEMAS + "ProblemDetails"}}}
    for operations in document["paths"].values():
        for operation in operations.values():
            operation.setdefault(ROLE, "train")
            operation["responses"].pop("422", None)
            if events := operation["responses"].get("200", {}).get("content", {}).get(EVENTS):
                # FastAPI writes OpenAPI 3.2's keyword, for which generators refuse a 3.1 document.
                events["schema"] = events.pop("itemSchema")
            operation["responses"] = {
                "4XX": {"description": "The request is refused.", "content": problem},
                "5XX": {"description": "The service cannot answer now.", "content": problem},
                **operation["responses"],
            }
            operation["responses"] = dict(sorted(operation["responses"].items()))
