"""Column types, and the rules for parsing one cell. Uploads and requests share them.

The client imports this package, so it loads no array library.
"""

from tutti.data.cells.column import Cell, Column, ColumnType
from tutti.data.cells.text import CellError

__all__ = ["Cell", "CellError", "Column", "ColumnType"]
