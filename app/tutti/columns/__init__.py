"""Column types, and the rule for reading one cell. Uploads and requests both go through it."""

from tutti.columns.column import Cell, Column, ColumnType
from tutti.columns.fault import CellError

__all__ = ["Cell", "CellError", "Column", "ColumnType"]
