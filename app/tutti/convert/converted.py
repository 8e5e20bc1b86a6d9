"""What each format's reader returns, and how it refuses a file."""

from dataclasses import dataclass
from typing import NamedTuple

from tutti.errors import Code, TuttiError, listed
from tutti.model.column_transforms import Transform
from tutti.model.node import Node
from tutti.spec.base import Label


class SourceColumn(NamedTuple):
    """An input of the library's model. A category is read as its position in `levels`."""

    name: str
    levels: tuple[Label, ...] | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Converted:
    """Another library's model as a node, which is not yet validated."""

    library: str
    library_version: str
    method: str
    """The library's own word for the model: its objective, or its estimator's class."""
    columns: list[SourceColumn]
    transforms: list[Transform] | None = None
    """How the node's features are computed, unless they are the columns themselves."""
    node: Node
    """It gives one value in regression, and otherwise each class's probability."""
    classes: list[Label] | None = None
    """The labels, if the file holds them."""
    threshold: float | None = None
    unseen_is_missing: bool = True
    """Otherwise an unseen level is read as the number of levels."""
    notes: tuple[str, ...] = ()

    @property
    def width(self) -> int:
        """The number of features that the node reads."""
        return len(self.columns if self.transforms is None else self.transforms)


def unsupported(what: str, fix: str = "") -> TuttiError:
    """Return the error for a sound model whose predictions cannot be reproduced."""
    detail = f"Tutti cannot reproduce {what}, so the model was not imported. {fix}"
    return TuttiError(Code.UNSUPPORTED_MODEL, detail.strip())


def codes_note(names: list[str]) -> tuple[str, ...]:
    """Return a note on the categories whose levels a file does not hold, if there are any."""
    note = f"The file holds no levels for {listed(names)}. Send the codes that it was fitted on."
    return (note,) if names else ()
