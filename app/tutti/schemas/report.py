"""A version's report: whether its ensemble earns its cost, and why.

Scores are `brier` and `error_rate` for classification, and `rmse` and `mae` for regression,
with the job's metric if that is `pinball` or a deviance.
A part that does not apply to the model is null, and `notes` says what was sampled or left out.
"""

from pydantic import Field

from tutti.spec.base import Extensible, Label, Metric, Metrics, Response


class Gain(Response):
    """The share of a baseline's error, by the report's `measure`, that the ensemble removes."""

    ensemble: Metrics
    constant: Metrics
    over_constant: float | None
    best_member: str | None = None
    over_best_member: float | None = Field(
        None, description="Among many members, the best is chosen and scored on different rows."
    )
    over_average_member: float | None = None


class MemberContribution(Response):
    """One member's own scores, and what it adds to the ensemble."""

    name: str
    weight: float | None
    scores: Metrics
    contribution: float | None = Field(
        description="How much the ensemble's `measure` rises without this member."
    )


class StagedScore(Response):
    """The ensemble as it stood after some of its members or boosting rounds."""

    members: int
    training: Metrics
    held_out: Metrics


class Diversity(Response):
    """How much the members differ. Each matrix has a row and a column for each of `members`."""

    members: list[str]
    disagreement: list[list[float | None]] = Field(
        description="The share of rows with different labels, or the root mean square difference."
    )
    error_correlation: list[list[float | None]]
    mean_disagreement: float | None
    mean_error_correlation: float | None
    vote_error: float | None = Field(
        description="How often most of these members are wrong, or the RMSE of their mean."
    )
    independent_error: float | None = Field(
        description="What `vote_error` would be if their errors were independent."
    )


class ConfusionMatrix(Response):
    """Counts of held-out rows by true and predicted class."""

    classes: list[Label] = Field(description="The commonest, where there are many.")
    counts: list[list[int]] = Field(description="Rows are true classes, columns predicted ones.")
    other: list[int] = Field(description="For each true class: predicted as an unlisted class.")
    abstained: list[int]


class ClassCurves(Response):
    """The ROC and precision-recall curves of one class against the rest, by falling threshold."""

    label: Label
    threshold: list[float]
    recall: list[float]
    false_positive_rate: list[float]
    precision: list[float]


class ReliabilityCurve(Response):
    """Bins of the positive class's probability, or of the likeliest class's among many."""

    predicted: list[float]
    observed: list[float]
    rows: list[int]


class Histogram(Response):
    """Counts of values between consecutive `edges`."""

    edges: list[float]
    counts: list[int]


class Residuals(Response):
    """A sample of predicted and actual values, and a histogram of actual less predicted."""

    predicted: list[float]
    actual: list[float]
    histogram: Histogram


class Importance(Response):
    """One column's permutation importance."""

    column: str
    importance: float = Field(
        description="The rise in squared error when the column is shuffled, as a share of a "
        "constant guess's. For anomaly detection, the mean change in the score."
    )
    standard_error: float


class PartialDependence(Response):
    """The mean prediction when one column is set to each of `values` in every row."""

    column: str
    numeric: bool = Field(description="Whether `values` are ascending numbers, or levels.")
    values: list[Label]
    classes: list[Label] = Field(description="Whose probabilities are shown. Empty in regression.")
    average: list[list[float | None]] = Field(
        description="A curve for each of `classes`, or one in regression."
    )


class Report(Response):
    """A version's diagnostics on held-out rows."""

    measure: Extensible[Metric] | None = None
    held_out_rows: int = 0
    gain: Gain | None = None
    members: list[MemberContribution] = Field(default_factory=list)
    growth: list[StagedScore] = Field(default_factory=list)
    diversity: Diversity | None = None
    confusion: ConfusionMatrix | None = None
    curves: list[ClassCurves] = Field(default_factory=list)
    reliability: ReliabilityCurve | None = None
    residuals: Residuals | None = None
    anomaly_scores: Histogram | None = None
    importances: list[Importance] = Field(default_factory=list)
    partial_dependence: list[PartialDependence] = Field(default_factory=list)
    notes: list[str] = Field(default_factory=list)
    findings: list[str] = Field(default_factory=list)
