"""A cell that cannot be read, before anyone has said where it stands."""


class CellError(ValueError):
    """Its one argument is a sentence that gives the fix."""
