"""A spec as a response holds it, which a newer release may have written."""

from typing import Annotated, Any

from pydantic import ConfigDict, Field, TypeAdapter, model_validator

from tutti.spec.base import Unrecognised
from tutti.spec.ensembles import NESTING_FIELDS, Spec


class UnrecognisedSpec(Unrecognised):
    """A spec with a kind, a field or a value from a newer release. It can be submitted again."""

    kind: str

    @model_validator(mode="before")
    @classmethod
    def _read_nested_specs(cls, fields: Any) -> Any:
        if not isinstance(fields, dict):
            return fields
        nested = fields.keys() & NESTING_FIELDS
        return fields | {name: _NESTED.validate_python(fields[name]) for name in nested}


ReportedSpec = Annotated[Spec | UnrecognisedSpec, Field(union_mode="left_to_right")]
"""A spec in a response."""

_NESTED: TypeAdapter[Any] = TypeAdapter(
    Annotated[ReportedSpec | list[ReportedSpec] | Any, Field(union_mode="left_to_right")],
    config=ConfigDict(defer_build=True),
)
