"""The route class of Tutti's own API, which checks the role, the query and the body."""

import asyncio
from codecs import BOM_UTF8
from collections.abc import Callable, Coroutine, Iterable, Iterator, Mapping
from functools import cache
from typing import Annotated, Any, get_origin

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.dependencies.models import Dependant
from fastapi.routing import APIRoute
from pydantic import BaseModel, Field, TypeAdapter, ValidationError
from pydantic.fields import FieldInfo
from starlette.datastructures import QueryParams

from tutti.api.dependencies import AppState
from tutti.api.messages import RawRequest
from tutti.api.validation_errors import invalid_body, unknown
from tutti.data.io.json import parse_json
from tutti.errors import Code, TuttiError, quoted
from tutti.schemas.admin import Role
from tutti.serving.memory import SMALL_BODY_BYTES
from tutti.settings import Limits

ROLE = "x-role"


def role(needed: Role | None) -> dict[str, Any]:
    """Return the `openapi_extra` that sets a route's least role. None means no key is needed.

    `StrictRoute` enforces what it finds there, so the document cannot be wrong. The default is
    'train'.
    """
    return {ROLE: needed} if needed else {ROLE: "predict", "security": []}


def strict_router(prefix: str, tag: str) -> APIRouter:
    """Return a router of `StrictRoute`s."""
    return APIRouter(prefix=prefix, tags=[tag], route_class=StrictRoute, strict_content_type=False)


async def described_only() -> None:
    """Stand in for a `FastRoute` in OpenAPI. The middleware answers those before the router."""
    raise HTTPException(404)


def check_query(query: QueryParams, known: Mapping[str, FieldInfo]) -> None:
    """Refuse an unknown query parameter, and a repeated one that takes a single value."""
    for name in query:
        if name not in known:
            raise TuttiError(Code.INVALID_REQUEST, unknown("query parameter", name, list(known)))
        if len(query.getlist(name)) > 1 and not takes_many(known[name]):
            raise TuttiError(
                Code.INVALID_REQUEST,
                f"The query parameter {quoted(name)} is given more than once. Give it once.",
            )


def takes_many(field: FieldInfo) -> bool:
    """Whether a query parameter may be repeated."""
    return get_origin(field.annotation) in (list, tuple)


class StrictRoute(APIRoute):
    """A route that refuses what FastAPI would ignore or coerce.

    Dependencies cannot do this: FastAPI reads a body before they run, and validates it as Python
    objects, where strict models refuse a list for a tuple. A declared body is JSON whatever its
    Content-Type says, since `curl -d` calls it a form.
    """

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        """Return FastAPI's handler, wrapped in the checks."""
        handle = super().get_route_handler()
        parameters = dict(_query_fields([self.dependant]))

        async def handle_strictly(request: Request) -> Response:
            state: AppState = request.app.state.tutti
            request.scope["tutti.caller"].require((self.openapi_extra or {}).get(ROLE, "train"))
            check_query(request.query_params, parameters)
            if self.body_field is not None:
                request = await self._read_body(request, state.services.settings)
            response = await handle(request)
            if request.method not in ("GET", "HEAD"):
                # What the response confirms must hold for this client's next prediction.
                await state.dispatcher.registry.sync(request.path_params.get("name"))
            return response

        return handle_strictly

    async def _read_body(self, request: Request, limits: Limits) -> Request:
        raw: RawRequest = request.scope["tutti.request"]
        body = await raw.read(limits.max_spec_bytes, "TUTTI_MAX_SPEC_BYTES")
        if len(body) > SMALL_BODY_BYTES:
            return _Validated(request, body, await asyncio.to_thread(self._validate, body, limits))
        return _Validated(request, body, self._validate(body, limits))

    def _validate(self, body: bytes, limits: Limits) -> object:
        field = self.dependant.body_params[0].field_info
        if not body.strip():
            if not field.is_required():
                return field.get_default(call_default_factory=True)
            raise TuttiError(Code.BAD_REQUEST, "The body is empty, but a JSON object is needed.")
        if body.count(b"{") + body.count(b"[") > limits.max_json_depth:
            parse_json(body, limits)  # Refuses a body that is nested too deep.
        try:
            return _adapter(field).validate_json(body.removeprefix(BOM_UTF8))
        except ValidationError as error:
            errors, document = error.errors(include_url=False), parse_json(body, limits)
            if errors[0]["type"] == "json_invalid":
                raise TuttiError(Code.BAD_REQUEST, f"{errors[0]['msg']}.") from None
            raise invalid_body(errors, document, field.annotation) from None


@cache
def _adapter(field: FieldInfo) -> TypeAdapter[Any]:
    tagged: Any = Annotated[field.annotation, Field(discriminator=field.discriminator)]
    return TypeAdapter(tagged)


class _Validated(Request):
    """Hands FastAPI a body that is already read and validated."""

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
