"""Files as people save them, to typed columns; and typed columns back to files."""

from tutti.tables.documents import parse_json
from tutti.tables.meaning import read_table, table_of
from tutti.tables.table import Table, json_rows, open_parquet, write_parquet
from tutti.tables.writing import write

__all__ = [
    "Table",
    "json_rows",
    "open_parquet",
    "parse_json",
    "read_table",
    "table_of",
    "write",
    "write_parquet",
]
