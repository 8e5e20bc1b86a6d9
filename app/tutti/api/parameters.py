"""The path, query and header parameters that several routes share."""

from typing import Annotated

from fastapi import Depends, Header, Path, Query, Request


async def _idempotency_key(
    request: Request,
    idempotency_key: Annotated[
        str | None, Header(max_length=200, description="Repeating it replays the first response.")
    ] = None,
) -> str | None:
    """Return the key, scoped to its caller. The standard quotes it; most clients do not."""
    key = (idempotency_key or "").strip('"')
    return f"{request.scope['tutti.caller'].id}:{key}" if key else None


IdempotencyKey = Annotated[str | None, Depends(_idempotency_key)]
Limit = Annotated[int, Query(ge=1, le=1_000, description="How many items a page holds.")]
Cursor = Annotated[str | None, Query(description="The `next` of the page before.")]
Reason = Annotated[str | None, Query(max_length=1000, description="Kept in the audit log.")]
Id = Annotated[str, Path(alias="id")]
ModelName = Annotated[str, Path(description="The model's name.", examples=["penguins"])]
VersionNumber = Annotated[
    int, Path(ge=1, le=2**31 - 1, description="The version's number.", examples=[1])
]
PAGE_SIZE = 100
