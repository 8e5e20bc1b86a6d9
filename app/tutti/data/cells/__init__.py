"""Column types, and the rule for reading one cell. Uploads and requests both go through it."""

from tutti.data.cells.column import Cell, Column, ColumnType
from tutti.data.cells.text import CellError

__all__ = ["Cell", "CellError", "Column", "ColumnType"]
