"""Every setting, read from `TUTTI_*` variables."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import Field, PositiveFloat, PositiveInt, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

from tutti.errors import Code, TuttiError

MIB = 2**20
GIB = 2**30


class Limits(BaseSettings):
    """What the service refuses. Each default is above what people really bring."""

    model_config = SettingsConfigDict(env_prefix="TUTTI_", env_ignore_empty=True, frozen=True)

    max_upload_bytes: PositiveInt = 2 * GIB
    max_inflated_bytes: PositiveInt = 4 * GIB
    max_request_bytes: PositiveInt = 256 * MIB
    max_parsed_bytes: PositiveInt = 768 * MIB
    max_spec_bytes: PositiveInt = 1 * MIB
    max_columns: PositiveInt = 10_000
    max_classes: PositiveInt = 1_000
    max_request_rows: PositiveInt = 1_000_000
    max_response_cells: PositiveInt = 50_000_000
    max_json_depth: PositiveInt = 64
    max_spec_depth: PositiveInt = 8
    max_members: PositiveInt = 1_000_000
    max_queued_jobs: PositiveInt = 1_000
    max_connections: PositiveInt = 1_000
    idle_seconds: PositiveFloat = 30.0
    model_cache_bytes: PositiveInt = 2 * GIB
    blob_cache_bytes: PositiveInt = 10 * GIB
    job_memory_bytes: PositiveInt | None = None
    read_memory_bytes: PositiveInt | None = None
    job_attempts: PositiveInt = 3


class Settings(Limits):
    """Where the service keeps its data and how it runs, with its limits."""

    home: Path = Path("tutti-data")
    database_url: SecretStr | None = None
    store_url: str | None = None
    dask_scheduler: str | None = None
    api_key: SecretStr | None = None
    allowed_hosts: str = Field("", description="More Host names to accept, comma-separated.")
    threads: PositiveInt | None = None
    lease_seconds: PositiveFloat = 10.0
    blob_grace_seconds: PositiveFloat = 3600.0
    shutdown_seconds: PositiveFloat = 20.0
    log_level: str = "info"


@contextmanager
def needs_extra(extra: str, setting: str) -> Iterator[None]:
    """Turn a failed import of an optional library into the command that installs it."""
    try:
        yield
    except ImportError as error:
        raise TuttiError(
            Code.INVALID_SETTING,
            f"{setting} needs the '{extra}' extra, which is not installed. "
            f"In a clone of Tutti, run: {sys.executable} -m pip install '.[{extra}]'",
        ) from error
