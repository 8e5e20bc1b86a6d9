"""Report pydantic's validation errors with a JSON pointer, and a suggestion for a misspelling."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, get_args

from pydantic import BaseModel

from tutti.api.errors import HttpError
from tutti.api.library_names import advice_for
from tutti.errors import Code, did_you_mean, json_pointer, quoted
from tutti.spec.base import FieldError

Error = Mapping[str, Any]
MAX_ERRORS = 20


class _Location(NamedTuple):
    """A place in a request's body."""

    path: tuple[str | int, ...]
    fields: tuple[str, ...]
    """The fields that its parent object may have."""

    @property
    def label(self) -> str:
        steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in self.path)
        return quoted("".join(steps).removeprefix("."), 200) if self.path else "The body"


def invalid_body(errors: Sequence[Error], document: object, annotation: object) -> HttpError:
    """Return the 422 for a JSON `document` that failed validation as `annotation`."""
    by_location: dict[_Location, list[Error]] = {}
    for error in errors[: 10 * MAX_ERRORS]:
        by_location.setdefault(_locate(error, document, annotation), []).append(error)
    # A union fails once for each branch. The branch that got furthest is the one that was meant.
    passed = {
        location.path[:depth] for location in by_location for depth in range(len(location.path))
    }
    locations = [location for location in by_location if location.path not in passed]
    # A misspelt field is also a missing one, and the spelling is the more useful to report.
    locations.sort(key=lambda location: by_location[location][0]["type"] != "extra_forbidden")
    found = [
        FieldError(pointer=json_pointer(*each.path), detail=_sentence(each, by_location[each]))
        for each in locations[:MAX_ERRORS]
    ]
    return HttpError(Code.INVALID_REQUEST, _summary([each.detail for each in found]), found)


def invalid_parameters(errors: Sequence[Error]) -> HttpError:
    """Return the 422 for invalid parameters. Each `loc` is (query, path or header; name)."""
    by_parameter: dict[str, list[Error]] = {}
    for error in errors:
        where, *name = error["loc"]
        subject = f"{where} parameter {quoted(name[0])}" if name else where
        by_parameter.setdefault(f"The {subject}", []).append(error)
    sentences = [_mismatch(subject, found) for subject, found in by_parameter.items()]
    return HttpError(Code.INVALID_REQUEST, _summary(sentences))


def unknown(what: str, name: str, known: Sequence[str]) -> str:
    """Return a sentence that refuses `name`, and suggests the nearest known one or lists them."""
    fix = f" Use one of {', '.join(known)}." if known else " None is taken here."
    hint = advice_for(what, name) or did_you_mean(name, known) or fix
    return f"There is no {what} {quoted(name)}.{hint}"


def _summary(sentences: list[str]) -> str:
    more = f" There are {len(sentences) - 3} more errors." if len(sentences) > 4 else ""
    return " ".join(sentences[:3] if more else sentences) + more


def _locate(error: Error, value: Any, annotation: object) -> _Location:
    """Follow the error's `loc` through the document, skipping steps that name a union's branch."""
    path: list[str | int] = []
    fields: Mapping[str, Any] = {}
    tag_passed = False
    for depth, step in enumerate(error["loc"], start=1):
        last = depth == len(error["loc"])
        names_field = last and error["type"] in ("missing", "extra_forbidden")
        if isinstance(value, list) and isinstance(step, int) and step < len(value):
            value, tag_passed = value[step], False
        elif not isinstance(value, dict):
            continue
        elif step == value.get("kind") and not tag_passed and not names_field:
            tag_passed = True
            continue
        elif step in value or names_field:
            fields = _fields_of(annotation, value.get("kind"))
            annotation = fields[step].annotation if step in fields else None
            value, tag_passed = value.get(step), False
        else:
            continue
        path.append(step)
    if error["type"].startswith("union_tag"):
        path.append("kind")
    return _Location(tuple(path), tuple(fields))


def _fields_of(annotation: object, kind: object) -> Mapping[str, Any]:
    for model in _models_in(annotation):
        tag = model.model_fields.get("kind")
        if tag is None or tag.default == kind or kind is None:
            return model.model_fields
    return {}


def _models_in(annotation: object) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for inner in get_args(annotation):
        yield from _models_in(inner)


def _sentence(location: _Location, errors: list[Error]) -> str:
    error = errors[0]
    match error["type"]:
        case "missing" | "union_tag_not_found":
            return f"{location.label} is required."
        case "extra_forbidden":
            return unknown("field", str(location.path[-1]), location.fields)
        case "union_tag_invalid":
            return unknown("kind", error["ctx"]["tag"], _unquoted(error["ctx"]["expected_tags"]))
    return _mismatch(location.label, errors)


def _mismatch(subject: str, errors: list[Error]) -> str:
    """Say what the value is and, in pydantic's words, what it should be."""
    if refused := next((error for error in errors if error["type"] == "value_error"), None):
        return f"{subject} is not valid: {str(refused['ctx']['error']).rstrip('.')}."
    # Where one branch took the type and refused only the value, the others are beside the point.
    relevant = [error for error in errors if not error["type"].endswith("_type")] or errors
    messages = " or ".join(dict.fromkeys(error["msg"] for error in relevant))
    value = errors[0]["input"]
    choices = [e["ctx"]["expected"] for e in errors if e["type"] == "literal_error"]
    hint = ""
    if isinstance(value, str):
        hint = advice_for("value", value) or did_you_mean(value, _unquoted("".join(choices)))
    shown = "null" if value is None else quoted(value)
    return f"{subject} is {shown}. {messages.replace(' or Input should be ', ' or ')}.{hint}"


def _unquoted(choices: str) -> list[str]:
    return choices.split("'")[1::2]
