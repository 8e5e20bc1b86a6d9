"""Columns that come by position, with no names."""

from tutti.errors import Code, TuttiError, listed
from tutti.runtime.model import Model


def names_by_position(model: Model, width: int) -> list[str]:
    """The version's columns, or else all of its training table's but the target.

    Training leaves out identifiers and constant columns, which a client may well go on sending.
    """
    names = [column.name for column in model.encoder.columns]
    if width == len(names):
        return names
    uploaded = [name for name in model.encoder.table_columns if name != model.card.target]
    if width == len(uploaded):
        return uploaded
    raise TuttiError(
        Code.INVALID_REQUEST,
        f"A row has {width:,} unnamed values, but the model reads {len(names):,} columns: "
        f"{listed(names, 20)}. Send them in that order, or by name.",
    )
