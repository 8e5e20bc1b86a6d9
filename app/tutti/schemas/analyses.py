"""Analyses that run as jobs, and their results. A `row` counts from 0, as `/rows` pages them."""

from typing import Annotated, Literal

from pydantic import Field

from tutti.schemas.report import Importance
from tutti.schemas.training import LearningTask
from tutti.spec.base import (
    Extensible,
    Label,
    Metrics,
    ModelName,
    Request,
    Response,
    Seed,
    Share,
    VersionNumber,
)
from tutti.spec.ensembles import AdaBoost, Spec
from tutti.spec.reported import ReportedSpec
from tutti.spec.trees import RandomForest

Rounds = Annotated[int, Field(ge=2, le=200, description="How many resamples are fitted.")]
RowLimit = Annotated[int, Field(ge=1, le=1_000, description="How many rows are listed.")]
SelectionMethod = Literal["forest", "boosting", "linear"]


class RefitAnalysis(LearningTask):
    """An analysis that fits models of its own."""

    target: str


class BiasVarianceRequest(RefitAnalysis):
    """Split an ensemble's error, and its base learner's, into bias, variance and noise."""

    kind: Literal["bias_variance"] = "bias_variance"
    ensemble: Spec = RandomForest()
    base: Spec | None = Field(None, description="Default: the learner that `ensemble` is made of.")
    truth: str | None = Field(
        None,
        description="A column with the target free of noise: a value, a label, or the positive "
        "class's probability. Without it noise cannot be told from bias.",
    )
    rounds: Rounds = 20


class OutliersRequest(RefitAnalysis):
    """Find the rows that are far from their own class, by random forest proximity."""

    kind: Literal["outliers"] = "outliers"
    n_estimators: int = Field(200, ge=20, le=1_000)
    limit: RowLimit = 50
    neighbours: int = Field(3, ge=0, le=50)


class FeatureSelectionRequest(RefitAnalysis):
    """Find the columns that help across resamples (stability selection)."""

    kind: Literal["feature_selection"] = "feature_selection"
    methods: list[SelectionMethod] = Field(["forest", "boosting", "linear"], min_length=1)
    rounds: Rounds = 10
    threshold: Share = Field(0.5, description="The stability that a selected column reaches.")


class HardRowsRequest(RefitAnalysis):
    """Find the rows that AdaBoost gives the most weight."""

    kind: Literal["hard_rows"] = "hard_rows"
    ensemble: AdaBoost = AdaBoost()
    limit: RowLimit = 50


class VersionReference(Request):
    """A version of any model."""

    model: ModelName
    version: VersionNumber | None = Field(None, description="Default: the live one.")


class EvaluationRequest(Request):
    """Score stored versions on a labelled dataset."""

    kind: Literal["evaluation"] = "evaluation"
    dataset: str = Field(description="An id, or a name (its newest upload).")
    model: ModelName | None = None
    versions: list[VersionNumber | VersionReference] = Field(
        default_factory=list,
        max_length=50,
        description="Numbers of `model`'s versions, or versions of any models. Default: live.",
    )
    target: str | None = Field(None, description="Default: each version's own.")
    by: str | None = Field(None, description="A column: add scores for each of its segments.")
    importance: bool = Field(False, description="Add the permutation importance of every column.")
    seed: Seed = 0


AnalysisRequest = Annotated[
    BiasVarianceRequest
    | OutliersRequest
    | FeatureSelectionRequest
    | HardRowsRequest
    | EvaluationRequest,
    Field(discriminator="kind"),
]


class ErrorDecomposition(Response):
    """Squared error (for classification, Brier score): `bias` + `variance` + `noise` = `error`."""

    spec: ReportedSpec
    error: float
    bias: float = Field(description="Squared. It includes the noise where `noise` is null.")
    variance: float
    noise: float | None
    measured_error: float = Field(
        description="Against the noisy target. It differs from `error` by chance, given `truth`."
    )


class BiasVariance(Response):
    """The result of a bias-variance analysis."""

    kind: Literal["bias_variance"] = "bias_variance"
    ensemble: ErrorDecomposition
    base: ErrorDecomposition | None
    rounds: int
    test_rows: int
    notes: list[str]
    findings: list[str]


class Neighbour(Response):
    """A row that is near an outlier."""

    row: int
    label: Label
    proximity: float = Field(description="How often the two rows share a leaf.")


class Outlier(Response):
    """A row that is far from its own class."""

    row: int
    label: Label
    score: float = Field(description="0: as near its class as is usual there. 1: never near it.")
    nearest: list[Neighbour]


class Outliers(Response):
    """The result of an outlier analysis."""

    kind: Literal["outliers"] = "outliers"
    outliers: list[Outlier]
    rows: int
    notes: list[str]


class ColumnStability(Response):
    """How reliably one column helped."""

    column: str
    stability: float = Field(description="The share of fits that the column clearly helped.")
    by_method: dict[str, float]
    importance: float


class FeatureSelection(Response):
    """The result of a feature selection."""

    kind: Literal["feature_selection"] = "feature_selection"
    selected: list[str]
    columns: list[ColumnStability]
    rounds: int
    notes: list[str]


class HardRow(Response):
    """A row that the members kept getting wrong."""

    row: int
    target: Label
    weight: float = Field(description="Its mean weight over the rounds; an average row has 1.")
    missed: float = Field(description="The share of members wrong on it, or their relative error.")


class HardRows(Response):
    """The result of a hard-rows analysis."""

    kind: Literal["hard_rows"] = "hard_rows"
    hardest: list[HardRow]
    weight_share: float = Field(description="How much of all the weight the listed rows drew.")
    rounds: int
    rows: int
    notes: list[str]


class Segment(Response):
    """The rows with one value of a column, a range of its values, any other value, or none."""

    name: str
    kind: Extensible[Literal["value", "range", "other", "missing"]]
    value: Label | None = Field(None, description="A level, a number, or a period: `2024-03`.")
    low: Label | None = Field(None, description="A range's least value.")
    high: Label | None = Field(None, description="A range's greatest value.")


class SegmentScores(Segment):
    """One version's scores on a segment, and on its rows that no version was fitted on."""

    rows: int
    metrics: Metrics
    unseen_rows: int
    unseen_metrics: Metrics | None


class VersionEvaluation(Response):
    """One version's scores on the dataset."""

    model: str
    version: int
    target: str | None = None
    rows: int
    rows_fitted: int = Field(description="How many of `rows` the version was fitted on.")
    metrics: Metrics
    unseen_metrics: Metrics | None = Field(
        None, description="On the rows that no version was fitted on."
    )
    importances: list[Importance] | None
    segments: list[SegmentScores] | None = None


class Evaluation(Response):
    """The result of an evaluation."""

    kind: Literal["evaluation"] = "evaluation"
    versions: list[VersionEvaluation]
    unseen_rows: int
    by: str | None = None
    notes: list[str]
