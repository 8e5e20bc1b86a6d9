"""The formats that a result can be saved in, and the file suffixes that name them."""

from pathlib import Path

from tutti.errors import Code, TuttiError, quoted
from tutti.schemas.predictions import MEDIA_TYPES, OutputFormat

SUFFIXES: dict[str, OutputFormat] = {
    "": "csv",
    ".csv": "csv",
    ".txt": "csv",
    ".json": "json",
    ".arrow": "arrow",
    ".feather": "arrow",
    ".parquet": "parquet",
}
OTHER_MODEL_SUFFIXES = (".onnx", ".pmml", ".pkl", ".pickle", ".joblib", ".skops", ".cbm", ".ubj")


def format_of(file: Path) -> OutputFormat:
    """Return the format that a file's suffix names, or raise."""
    if file.suffix.lower() not in SUFFIXES:
        raise TuttiError(
            Code.NOT_ACCEPTABLE,
            f"Results cannot be saved as {quoted(file.suffix)}. "
            "End the name in .csv, .json, .parquet or .arrow.",
        )
    return SUFFIXES[file.suffix.lower()]


def media_type_of(file: Path) -> str:
    """Return the media type that a file's suffix names, or raise."""
    return MEDIA_TYPES[format_of(file)]


def check_export_name(file: Path) -> None:
    """Refuse a name that promises another model format than Tutti's own."""
    if file.suffix.lower() in OTHER_MODEL_SUFFIXES:
        raise TuttiError(
            Code.NOT_ACCEPTABLE,
            f"Tutti cannot export to {quoted(file.suffix)}. It has its own format only, which "
            "tutti.load runs with no service. End the name in .tutti.",
        )
