"""API keys, for admins, and the caller's own identity."""

from typing import Annotated

from fastapi import Body

from tutti.api.dependencies import Actor, CallerDep, ServicesDep
from tutti.api.parameters import PAGE_SIZE, Cursor, Id, Limit, Reason
from tutti.api.routing import role, strict_router
from tutti.schemas.admin import CreatedKey, Identity, Key, KeyRequest
from tutti.spec.base import Page

router = strict_router("/v1", "Keys")


@router.get("/whoami", openapi_extra=role("predict"))
async def get_identity(caller: CallerDep) -> Identity:
    """Get the name and role of the key that asks. A service without keys answers as to an admin."""
    return Identity(name=caller.name, role=caller.role, roles=list(caller.roles))


@router.post("/keys", status_code=201, openapi_extra=role("admin"))
def create_key(
    request: Annotated[KeyRequest, Body(examples=[{"name": "operator", "role": "admin"}])],
    services: ServicesDep,
    actor: Actor,
) -> CreatedKey:
    """Create a key, which is shown only once. From the first key on, every request needs one."""
    return services.keys.create(request, actor=actor)


@router.get("/keys", openapi_extra=role("admin"))
def list_keys(services: ServicesDep, limit: Limit = PAGE_SIZE, cursor: Cursor = None) -> Page[Key]:
    """List the keys, without their secrets."""
    return services.keys.page(limit, cursor)


@router.delete("/keys/{id}", status_code=204, openapi_extra=role("admin"))
def revoke_key(key_id: Id, services: ServicesDep, actor: Actor, reason: Reason = None) -> None:
    """Revoke a key."""
    services.keys.revoke(key_id, actor=actor, reason=reason)
