"""Files as people save them, to typed columns; and typed columns back to files."""

from tutti.data.infer.schema import read_table, table_from_frame
from tutti.data.io.json import parse_json
from tutti.data.io.write import write_frame
from tutti.data.table import Table, json_rows, open_parquet, write_parquet

__all__ = [
    "Table",
    "json_rows",
    "open_parquet",
    "parse_json",
    "read_table",
    "table_from_frame",
    "write_frame",
    "write_parquet",
]
