"""What every kind of spec has in common: a name, and the traits that say what it can do."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

from pydantic import Field, GetJsonSchemaHandler
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import CoreSchema

from tutti.spec.base import Request, Task

Estimators = Annotated[int, Field(ge=1, le=1_000_000)]
ClassWeight = Literal["balanced"] | dict[str, Annotated[float, Field(gt=0, le=1e9)]] | None
Requirement = Literal["monotone", "exposure", "quantiles"]
"""A field of a job that every part of its spec must keep."""

CLASSIFICATION: frozenset[Task] = frozenset({"classification"})
ANOMALY: frozenset[Task] = frozenset({"anomaly"})
SUPERVISED: frozenset[Task] = frozenset({"classification", "regression"})
ANY_TASK = SUPERVISED | ANOMALY
ANY_REQUIREMENT: frozenset[Requirement] = frozenset({"monotone", "exposure", "quantiles"})
EXPOSURE_ONLY: frozenset[Requirement] = frozenset({"exposure"})


@dataclass(frozen=True, kw_only=True)
class Traits:
    """What planning, training and analysis need to know of a kind, like scikit-learn's tags.

    No trait has a default, so a new kind has to decide each one.
    """

    role: Literal["learner", "meta", "external", "search"]
    """A learner fits the features; with no feature or a constant target, the mean is used instead.
    A meta-estimator only combines what its members fit. An external member was made elsewhere.
    A search chooses another spec. The last two cannot be refitted by an analysis."""
    tasks: frozenset[Task]
    weighting: Literal["exact", "approximate", "votes_only"]
    """How the fit follows row weights, which decides how probabilities are corrected after class
    weights: by Bayes' rule if 'exact', and by a correction measured on folds if 'approximate'.
    'votes_only' is for weights that only scale votes, as in k-NN. It is corrected as 'exact' is,
    but weights move its boundary too little for boosting, so AdaBoost resamples the rows."""
    predict_cost: Literal["tiny", "low", "high", "dominant"]
    """The time to predict the training rows, relative to the time to fit them. It sets how many
    predictions a report may make. Under a time limit, a bagged 'dominant' kind is scored on folds,
    which can be cut short, rather than out of bag."""
    truncatable: bool
    """Whether keeping the first n members or rounds equals fitting with `n_estimators=n`."""
    keeps: frozenset[Requirement]
    """The requirements that hold for this kind, given that they hold for the specs inside it.
    Whatever is fitted with row weights keeps 'exposure', since it is given rates to learn."""


class SizeLimit(NamedTuple):
    """One way in which a table can be too large for a learner."""

    amount: int
    maximum: int
    unit: str
    fix: str


class BaseSpec(Request):
    """The base of all specs. A subclass with a `kind` field must declare its `traits`."""

    traits: ClassVar[Traits]

    name: str | None = Field(None, min_length=1, max_length=200)

    @classmethod
    def __pydantic_init_subclass__(cls, **options: Any) -> None:
        if "kind" in cls.model_fields and not hasattr(cls, "traits"):
            raise TypeError(f"{cls.__name__} must declare `traits = Traits(...)`.")

    @classmethod
    def __get_pydantic_json_schema__(
        cls, core: CoreSchema, handler: GetJsonSchemaHandler, /
    ) -> JsonSchemaValue:
        """Add `x-traits`, from which a form can tell where the kind may be offered."""
        schema = handler(core)
        traits = {"role": cls.traits.role, "tasks": sorted(cls.traits.tasks)}
        handler.resolve_ref_schema(schema)["x-traits"] = traits
        return schema

    def size_limits(self, rows: int, features: int, classes: int) -> Iterator[SizeLimit]:
        """Yield the limits that a fit of this size must keep to, or be refused at submission."""
        yield from ()

    def base_learner(self, task: Task) -> "BaseSpec | None":
        """Return the single learner that an ensemble is made of, or its first one."""
        return None


class ClassWeighted(BaseSpec):
    """The base of the specs that take class weights."""

    class_weight: ClassWeight = Field(
        None,
        description="Weights by label, or 'balanced'. They move labels; probabilities stay true.",
    )
