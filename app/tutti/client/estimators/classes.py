"""Recognises estimators by their exact class, since a subclass may predict differently."""

from tutti.errors import Code, TuttiError


def library_of(estimator: object) -> str:
    """Return the package that defines the estimator's class."""
    return type(estimator).__module__.partition(".")[0]


def class_name(estimator: object) -> str:
    """Return the name of a class of scikit-learn's own, and "" for any other."""
    return type(estimator).__name__ if library_of(estimator) == "sklearn" else ""


def unsupported(what: str) -> TuttiError:
    """Return the error for an estimator whose predictions cannot be reproduced."""
    return TuttiError(
        Code.UNSUPPORTED_MODEL,
        f"Tutti cannot reproduce {what}, so the model was not imported. The manual's page on "
        "importing lists what it can.",
    )
