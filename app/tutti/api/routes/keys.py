"""API keys, for admins."""

from typing import Annotated

from fastapi import Body

from tutti.api.dependencies import Actor, ServicesDep
from tutti.api.parameters import PAGE_SIZE, Cursor, Id, Limit, Reason
from tutti.api.routing import role, strict_router
from tutti.schemas.admin import CreatedKey, Key, KeyRequest
from tutti.spec.base import Page

router = strict_router("/v1/keys", "Keys")


@router.post("", status_code=201, openapi_extra=role("admin"))
def create_key(
    request: Annotated[KeyRequest, Body(examples=[{"name": "operator", "role": "admin"}])],
    services: ServicesDep,
    actor: Actor,
) -> CreatedKey:
    """Create a key, which is shown only once. From the first key on, every request needs one."""
    return services.keys.create(request, actor=actor)


@router.get("", openapi_extra=role("admin"))
def list_keys(services: ServicesDep, limit: Limit = PAGE_SIZE, cursor: Cursor = None) -> Page[Key]:
    """List the keys, without their secrets."""
    return services.keys.page(limit, cursor)


@router.delete("/{id}", status_code=204, openapi_extra=role("admin"))
def revoke_key(key_id: Id, services: ServicesDep, actor: Actor, reason: Reason = None) -> None:
    """Revoke a key."""
    services.keys.revoke(key_id, actor=actor, reason=reason)
