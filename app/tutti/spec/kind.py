"""What every kind of spec has in common."""

from typing import Annotated, Literal

from pydantic import Field

from tutti.spec.base import Request

Estimators = Annotated[int, Field(ge=1, le=1_000_000)]
ClassWeight = Literal["balanced"] | dict[str, Annotated[float, Field(gt=0, le=1e9)]] | None


class Kind(Request):
    name: str | None = Field(None, min_length=1, max_length=200)


class ClassWeighted(Kind):
    class_weight: ClassWeight = Field(
        None,
        description="Weights by label, or 'balanced'. They move labels; probabilities stay true.",
    )
