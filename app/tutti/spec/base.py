"""The vocabulary that requests and responses share."""

from typing import Annotated, Any, Generic, Literal, TypeVar, get_origin

from pydantic import BaseModel, ConfigDict, Field, GetCoreSchemaHandler
from pydantic_core import CoreSchema, core_schema

from tutti.errors import TuttiError

T = TypeVar("T")

Label = bool | int | float | str
Task = Literal["classification", "regression", "anomaly"]
Rule = Literal["average", "plurality", "majority", "median"]
Metric = Literal[
    "accuracy",
    "balanced_accuracy",
    "log_loss",
    "roc_auc",
    "average_precision",
    "precision",
    "recall",
    "f1",
    "brier",
    "rmse",
    "mae",
    "r2",
    "pinball",
    "poisson_deviance",
    "tweedie_deviance",
    "gamma_deviance",
]
Metrics = dict[str, float | None]
ModelName = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$")]
VersionNumber = Annotated[int, Field(ge=1, lt=2**31)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
Share = Annotated[float, Field(gt=0, le=1)]
ProperShare = Annotated[float, Field(gt=0, lt=1)]
Count = Annotated[int, Field(ge=1, lt=2**31)]
Folds = Annotated[int, Field(ge=2, le=100)]


class Request(BaseModel):
    """Input: an unknown field or a value of the wrong type is refused, never ignored or coerced."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


class Response(BaseModel):
    """Output: every field is always present, and a client skips those it does not know."""

    model_config = ConfigDict(frozen=True, json_schema_serialization_defaults_required=True)


class Unrecognised(Response):
    """An object from a newer release. Its fields are kept as attributes, and can be sent again."""

    model_config = ConfigDict(extra="allow")


class _OrNewer:
    """Adds a fallback to a type: any text to a `Literal`, and `Unrecognised` to a model."""

    def __get_pydantic_core_schema__(self, known: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        newer = handler.generate_schema(str if get_origin(known) is Literal else Unrecognised)
        return core_schema.union_schema([handler(known), newer], mode="left_to_right")


Extensible = Annotated[T, _OrNewer()]
"""A response field that later releases may extend, so that it never fails an older client."""


class Page(Response, Generic[T]):
    """One page of a list. `next` is the cursor of the following page, if there is one."""

    items: list[T]
    next: str | None = None


class FieldError(Response):
    """One thing wrong with a request, and the JSON pointer to it."""

    pointer: str
    detail: str


class ProblemDetails(Response):
    """The body of every error (RFC 9457)."""

    status: int
    title: str
    detail: str
    code: str
    errors: list[FieldError] = Field(default_factory=list)

    @classmethod
    def of(cls, error: TuttiError) -> "ProblemDetails":
        """Return the body that reports `error`."""
        code, pointer = error.code, error.pointer
        faults = [] if pointer is None else [FieldError(pointer=pointer, detail=error.detail)]
        return cls(
            status=code.status, title=code.title, detail=error.detail, code=code.slug, errors=faults
        )


def resolve_count(amount: float | None, total: int) -> int:
    """Return a count from 1 to `total`: an integer is a count, a float a share, and None all."""
    if amount is None:
        return total
    return min(total, max(1, amount if isinstance(amount, int) else int(amount * total + 1e-9)))
