"""The audit log."""

from typing import Annotated

from fastapi import Query

from tutti.api.dependencies import CallerDep, ServicesDep
from tutti.api.parameters import PAGE_SIZE, Cursor, Limit
from tutti.api.routing import strict_router
from tutti.schemas.audit import AuditRecord
from tutti.spec.base import Page

router = strict_router("/v1/audit", "Audit")


@router.get("")
def list_changes(
    services: ServicesDep,
    caller: CallerDep,
    model: Annotated[str | None, Query(description="Only the changes to this model.")] = None,
    limit: Limit = PAGE_SIZE,
    cursor: Cursor = None,
) -> Page[AuditRecord]:
    """List who changed what and why, newest first. Only admins see changes to keys."""
    return services.audit.page(limit, cursor, model=model, with_keys=caller.role == "admin")
