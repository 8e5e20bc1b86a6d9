"""A route that checks the caller's role, and refuses what it does not know before it runs."""

import asyncio
from collections.abc import Callable, Coroutine, Iterable, Iterator, Mapping
from functools import cached_property
from typing import Annotated, Any, get_origin

from fastapi import APIRouter, Request, Response
from fastapi.dependencies.models import Dependant
from fastapi.routing import APIRoute
from pydantic import BaseModel, Field, TypeAdapter, ValidationError
from pydantic.fields import FieldInfo
from starlette.datastructures import QueryParams

from tutti.api.dependencies import app_state
from tutti.api.validation_errors import invalid_body, unknown
from tutti.data.io.json import parse_json
from tutti.errors import Code, TuttiError, quoted
from tutti.schemas.admin import Role
from tutti.serving.memory import SMALL_BODY_BYTES
from tutti.settings import Limits

ROLE = "x-role"


def role(needed: Role | None) -> dict[str, Any]:
    """For a route's `openapi_extra`, from where it is enforced. The default is 'train'."""
    return {ROLE: needed} if needed else {ROLE: "predict", "security": []}


def strict_router(prefix: str, tag: str) -> APIRouter:
    return APIRouter(prefix=prefix, tags=[tag], route_class=StrictRoute, strict_content_type=False)


def check_query(query: QueryParams, known: Mapping[str, FieldInfo]) -> None:
    for name in query:
        if name not in known:
            raise TuttiError(Code.INVALID_REQUEST, unknown("query parameter", name, list(known)))
        if len(query.getlist(name)) > 1 and not takes_many(known[name]):
            raise TuttiError(
                Code.INVALID_REQUEST,
                f"The query parameter {quoted(name)} came more than once. Give it once.",
            )


def takes_many(field: FieldInfo) -> bool:
    return get_origin(field.annotation) in (list, tuple)


class StrictRoute(APIRoute):
    """A declared body is JSON whatever its Content-Type says, as `curl -d` calls it a form."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        parameters = dict(_query_fields([self.dependant]))

        async def handle_strictly(request: Request) -> Response:
            scope, context = request.scope, app_state(request)
            scope["tutti.caller"].require((self.openapi_extra or {}).get(ROLE, "train"))
            check_query(request.query_params, parameters)
            if self.body_field is not None:
                limits = context.services.settings
                body = await scope["tutti.call"].read(limits.max_spec_bytes, "TUTTI_MAX_SPEC_BYTES")
                if len(body) > SMALL_BODY_BYTES:
                    value = await asyncio.to_thread(self._validate, body, limits)
                else:
                    value = self._validate(body, limits)
                request = _Validated(request, body, value)
            response = await handle(request)
            if request.method not in ("GET", "HEAD"):
                await context.dispatcher.registry.sync(request.path_params.get("name"))
            return response

        return handle_strictly

    @cached_property
    def _body(self) -> Any:
        return self.dependant.body_params[0].field_info

    @cached_property
    def _adapter(self) -> TypeAdapter[Any]:
        field = self._body
        tagged: Any = Annotated[field.annotation, Field(discriminator=field.discriminator)]
        return TypeAdapter(tagged)

    def _validate(self, body: bytes, limits: Limits) -> object:
        if not body.strip():
            if not self._body.is_required():
                return self._body.get_default(call_default_factory=True)
            raise TuttiError(Code.BAD_REQUEST, "The body is empty, but a JSON object is needed.")
        document = parse_json(body, limits)
        try:
            return self._adapter.validate_json(body.removeprefix(b"\xef\xbb\xbf"))
        except ValidationError as error:
            errors = error.errors(include_url=False)
            if errors[0]["type"] == "json_invalid":
                raise TuttiError(Code.BAD_REQUEST, f"{errors[0]['msg']}.") from None
            raise invalid_body(errors, document, self._body.annotation) from None


class _Validated(Request):
    """Hands FastAPI a body that has been read and checked already."""

    def __init__(self, request: Request, body: bytes, value: object) -> None:
        headers = [header for header in request.scope["headers"] if header[0] != b"content-type"]
        super().__init__({**request.scope, "headers": headers}, request.receive)
        self._raw, self._value = body, value

    async def body(self) -> bytes:
        return self._raw

    async def json(self) -> object:
        return self._value


def _query_fields(dependants: Iterable[Dependant]) -> Iterator[tuple[str, FieldInfo]]:
    for dependant in dependants:
        for parameter in dependant.query_params:
            kind = parameter.field_info.annotation
            if isinstance(kind, type) and issubclass(kind, BaseModel):
                yield from kind.model_fields.items()
            else:
                yield parameter.alias, parameter.field_info
        yield from _query_fields(dependant.dependencies)
