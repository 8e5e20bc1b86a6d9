"""Shorthand for reading small files in tests."""

import io
import zipfile

import openpyxl
import pytest

from tutti.data.encoding import Encoder
from tutti.data.infer.schema import read_table
from tutti.data.io.request_files import read_request
from tutti.data.table import json_rows
from tutti.errors import TuttiError
from tutti.schemas.datasets import ReadOptions
from tutti.settings import Limits

LIMITS = Limits()


def as_bytes(content):
    return content.encode() if isinstance(content, str) else content


def read(content, limits=LIMITS, **options):
    return read_table(as_bytes(content), ReadOptions(**options), limits)


def cells(table):
    """Each column's typed values, with dates in ISO 8601."""
    rows = json_rows(table, 0, table.frame.height)
    return {column.name: [row[column.name] for row in rows] for column in table.columns}


def one_column(values, *, name="v", delimiter="\t", **options):
    """A table whose column `v` holds these cells, beside another that is plain."""
    lines = [f'"{value}"{delimiter}{position % 2}' for position, value in enumerate(values)]
    return read("\n".join([f"{name}{delimiter}other", *lines]), **options)


def told(table):
    return " ".join(table.notes)


def refusal(code, work, *arguments, **options):
    with pytest.raises(TuttiError) as caught:
        work(*arguments, **options)
    assert caught.value.code is code, caught.value.detail
    return caught.value


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    saved = io.BytesIO()
    book.save(saved)
    return saved.getvalue()


def zipped(parts):
    with zipfile.ZipFile(saved := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return saved.getvalue()


def fit(content, **options):
    """An encoder of every column but the last, as a version stores it."""
    table = read(content, **options)
    encoder = Encoder.fit(table, [column.name for column in table.columns[:-1]])
    return Encoder.model_validate_json(encoder.model_dump_json())


def request(encoder, content, limits=LIMITS, **options):
    overrides = ReadOptions(**options)
    frame = read_request(as_bytes(content), encoder.expected_columns, overrides, limits)
    return encoder.with_options(overrides).encode_frame(frame)
