"""Pydantic's validation errors, reworded as sentences that point into the request."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, get_args

import orjson
from pydantic import BaseModel

from tutti.api.errors import HttpError
from tutti.errors import Code, did_you_mean, json_pointer, quoted
from tutti.spec.base import FieldError

Error = Mapping[str, Any]
MOST_FAULTS = 20


class Place(NamedTuple):
    path: tuple[str | int, ...]
    fields: tuple[str, ...]
    """What the object that holds this place may hold."""

    @property
    def label(self) -> str:
        steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in self.path)
        return quoted("".join(steps).removeprefix("."), 200) if self.path else "The body"


def invalid_body(errors: Sequence[Error], document: object, annotation: object) -> HttpError:
    by_place: dict[Place, list[Error]] = {}
    for error in errors[: 10 * MOST_FAULTS]:
        by_place.setdefault(_locate(error, document, annotation), []).append(error)
    # A union fails once for each branch. The branch that got furthest is the one that was meant.
    passed = {place.path[:depth] for place in by_place for depth in range(len(place.path))}
    places = [place for place in by_place if place.path not in passed]
    # A misspelt field is also a missing one, and the spelling is the more useful news.
    places.sort(key=lambda place: by_place[place][0]["type"] != "extra_forbidden")
    faults = [
        FieldError(pointer=json_pointer(*place.path), detail=_sentence(place, by_place[place]))
        for place in places[:MOST_FAULTS]
    ]
    return HttpError(Code.INVALID_REQUEST, _summary([fault.detail for fault in faults]), faults)


def invalid_parameters(errors: Sequence[Error]) -> HttpError:
    """Each `loc` is where the parameter travels (query, path or header), then its name."""
    by_parameter: dict[str, list[Error]] = {}
    for error in errors:
        where, *name = error["loc"]
        subject = f"{where} parameter {quoted(name[0])}" if name else where
        by_parameter.setdefault(f"The {subject}", []).append(error)
    sentences = [_mismatch(subject, found) for subject, found in by_parameter.items()]
    return HttpError(Code.INVALID_REQUEST, _summary(sentences))


def unknown(what: str, name: str, known: Sequence[str]) -> str:
    fix = f" Use {_either(known)}." if known else " None is taken here."
    return f"There is no {what} {quoted(name)}.{did_you_mean(name, known) or fix}"


def _summary(sentences: list[str]) -> str:
    more = f" There are {len(sentences) - 3} more faults." if len(sentences) > 4 else ""
    return " ".join(sentences[:3] if more else sentences) + more


def _locate(error: Error, value: Any, annotation: object) -> Place:
    """Follow `loc` through the document, leaving out the steps that name a union's branch."""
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
    return Place(tuple(path), tuple(fields))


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


def _sentence(place: Place, errors: list[Error]) -> str:
    error = errors[0]
    match error["type"]:
        case "missing":
            return f"{place.label} is required, but it is absent. Add it."
        case "extra_forbidden":
            return unknown("field", str(place.path[-1]), place.fields)
        case "union_tag_invalid":
            kinds = error["ctx"]["expected_tags"].replace("'", "").split(", ")
            return unknown("kind", error["ctx"]["tag"], kinds)
        case "union_tag_not_found":
            return f"{place.label} is required, but it is absent. Say which kind is meant."
    return _mismatch(place.label, errors)


def _mismatch(subject: str, errors: list[Error]) -> str:
    for error in errors:
        if error["type"] == "value_error":
            return f"{subject} is not valid: {str(error['ctx']['error']).rstrip('.')}."
    # Where one branch took the type and refused only the value, the others are beside the point.
    telling = [error for error in errors if not error["type"].endswith("_type")] or errors
    wishes = dict.fromkeys(_wish(error) for error in telling)
    came = errors[0]["input"]
    choices = [
        word for e in errors if e["type"] == "literal_error" for word in e["msg"].split("'")[1::2]
    ]
    hint = did_you_mean(came, choices) if isinstance(came, str) else ""
    wanted = " or ".join(wishes).replace(" or be ", " or ")
    return f"{subject} should {wanted}, but {_shown(came)} came.{hint}"


def _wish(error: Error) -> str:
    _, should, wish = error["msg"].partition(" should ")
    wish = wish.split(", unable to")[0].split(" after validation")[0].replace("a valid ", "a ")
    wish = wish.replace("a integer", "an integer").replace("a array", "an array")
    return str(wish) if should else "be another value"


def _shown(value: object) -> str:
    if isinstance(value, dict | list):
        kind = "object" if isinstance(value, dict) else "array"
        return f"an {kind}" if value else f"an empty {kind}"
    if value is None or isinstance(value, bool):
        return orjson.dumps(value).decode()
    return quoted(value)


def _either(names: Sequence[str]) -> str:
    *others, last = names
    return f"{', '.join(others)} or {last}" if others else last
