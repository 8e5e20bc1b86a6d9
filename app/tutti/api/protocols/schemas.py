"""The bodies of the Open Inference Protocol and MLflow's, as OpenAPI describes them."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from tutti.spec.base import Label, Response

Parameters = dict[str, Label]


class ServerMetadata(Response):
    """The server, and the protocol extensions that it supports."""

    name: str
    version: str
    extensions: list[str]


class ServerHealth(Response):
    """The protocol's text asks for `live`, and KServe's client for `ready`."""

    live: bool
    ready: bool


class ModelReadiness(Response):
    """Whether a model can answer."""

    name: str
    ready: bool


class TensorMetadata(Response):
    """An input or output. In `shape`, -1 stands for the number of rows."""

    name: str
    datatype: str
    shape: list[int]


class ModelMetadata(Response):
    """A model's versions, inputs and outputs."""

    name: str
    versions: list[str]
    platform: str
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]
    properties: dict[str, str] = Field(
        description="`task`, and `classes` as JSON, in the order of `predict_proba`."
    )


class RepositoryEntry(Response):
    """One stored version."""

    name: str
    version: str
    state: Literal["READY"] = "READY"
    reason: str = ""


class TensorBody(BaseModel):
    """An input or output tensor."""

    name: str
    shape: list[int]
    datatype: str
    parameters: Parameters | None = None
    data: list[Any] | None = Field(None, description="Row-major. Absent from a binary tensor.")


class RequestedOutput(BaseModel):
    """An output that the response should have."""

    name: Literal["predict", "predict_proba", "quantiles", "score"]
    parameters: Parameters | None = None


class InferenceRequest(BaseModel):
    """The rows to predict, as tensors."""

    id: str | None = None
    parameters: Parameters | None = None
    inputs: list[TensorBody] = Field(
        description="One tensor for each column, or one of shape [N, F] in the version's order."
    )
    outputs: list[RequestedOutput] | None = Field(
        None, description="Default: `predict`, and any `quantiles`."
    )


class InferenceResponse(BaseModel):
    """The requested outputs, as tensors."""

    model_name: str
    model_version: str
    id: str
    parameters: Parameters | None = None
    outputs: list[TensorBody]


class InferenceError(Response):
    """An error in the Open Inference Protocol."""

    error: str


class SplitFrame(BaseModel):
    """A data frame in pandas' `split` orientation."""

    columns: list[str | int] | None = None
    index: list[Any] | None = None
    data: list[list[Any]]


class InvocationRequest(BaseModel):
    """Exactly one of the four forms of data."""

    dataframe_split: SplitFrame | None = None
    dataframe_records: list[dict[str, Any]] | None = None
    instances: list[Any] | None = None
    inputs: list[Any] | dict[str, Any] | None = None
    params: dict[str, Any] | None = Field(
        None, description='`{"predict_method": "predict_proba"}` asks for probabilities.'
    )


class InvocationResponse(Response):
    """A prediction, or a list of class probabilities, for each row."""

    model_config = Response.model_config | {"json_schema_serialization_defaults_required": False}

    predictions: list[Label | list[float] | None]
    quantiles: dict[str, list[float]] | None = None


class InvocationError(Response):
    """An error in MLflow's protocol."""

    error_code: str
    message: str
