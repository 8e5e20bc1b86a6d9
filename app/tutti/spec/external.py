"""Specs of external members, whose predictions were made elsewhere."""

from typing import Annotated, Literal

from pydantic import Field

from tutti.spec.base import ModelName, VersionNumber
from tutti.spec.kind import ANY_TASK, SUPERVISED, BaseSpec, Traits


class ColumnMember(BaseSpec):
    """Another model's predictions, read from a column of the table."""

    traits = Traits(
        role="external",
        tasks=SUPERVISED,
        weighting="approximate",
        predict_cost="low",
        truncatable=False,
        keeps=frozenset(),
    )

    kind: Literal["column"] = "column"
    column: str | Annotated[dict[str, str], Field(min_length=2)]

    @property
    def columns(self) -> list[str]:
        """The names of the columns that it reads."""
        return [self.column] if isinstance(self.column, str) else list(self.column.values())


class VersionMember(BaseSpec):
    """A trained version, copied in and not refitted."""

    traits = Traits(
        role="external",
        tasks=ANY_TASK,
        weighting="approximate",
        predict_cost="high",
        truncatable=False,
        keeps=frozenset(),
    )

    kind: Literal["version"] = "version"
    model: ModelName
    version: VersionNumber | None = Field(None, description="Default: the live one.")
