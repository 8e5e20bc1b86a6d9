"""Specs and other nested fields, from a kind or a file and `--set` options."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from typer import BadParameter
from typer.core import TyperCommand, TyperOption

from tutti.errors import Code, TuttiError, quoted

SPEC_FIELDS = ("base", "meta", "ensemble")
LIST_FIELDS = ("members", "weights", "features", "exclude", "methods", "versions")


class CommandListingKinds(TyperCommand):
    """Fills `{kinds}` into an option's help only when it is shown, as the specs load slowly."""

    def format_help(self, ctx: Any, formatter: Any) -> None:
        """Fill in the kinds, and write the help."""
        from tutti.spec.ensembles import SPEC_CLASSES

        kinds = [kind for kind, cls in SPEC_CLASSES.items() if cls.traits.role != "external"]
        for option in self.params:
            if isinstance(option, TyperOption) and option.help:
                option.help = option.help.replace("{kinds}", ", ".join(kinds))
        super().format_help(ctx, formatter)


def read_spec(ensemble: str) -> Any:
    """Return a spec from a kind, a JSON file's path, or JSON itself. The service checks it."""
    if ensemble.isidentifier():
        return {"kind": ensemble}
    inline = ensemble.lstrip().startswith("{")
    try:
        return json.loads(ensemble if inline else Path(ensemble).read_bytes())
    except (ValueError, RecursionError) as error:
        raise TuttiError(
            Code.BAD_REQUEST, f"The spec {quoted(ensemble)} is not JSON: {error}."
        ) from error


def apply_assignments(document: Any, assignments: Iterable[str]) -> Any:
    """Set each `path.to.field=value` in `document`, in order, and return it."""
    for assignment in assignments:
        path, equals, text = assignment.partition("=")
        *parents, field = path.split(".")
        if not (equals and field):
            raise BadParameter(f"{quoted(assignment)} is not NAME=VALUE.", param_hint="--set")
        place = document
        try:
            for step in parents:
                if step == "members" and step not in place:
                    raise LookupError(step)
                place = place[int(step)] if isinstance(place, list) else place.setdefault(step, {})
            place[int(field) if isinstance(place, list) else field] = _value(field, text)
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise BadParameter(
                f"there is no place {quoted(path)}. Set what holds it first, as in "
                "--set members=tree,linear --set members.0.max_depth=3.",
                param_hint="--set",
            ) from error
    return document


def _value(field: str, text: str) -> Any:
    value = _literal(text)
    if isinstance(value, list | dict):
        return value
    if field in LIST_FIELDS or (field == "base" and "," in text):
        read = read_spec if field in ("members", "base") else _literal
        return [read(item.strip()) for item in text.split(",")]
    return read_spec(text) if field in SPEC_FIELDS and value is not None else value


def _literal(text: str) -> Any:
    """Parse a number, true, false or null, and return any other text as it is."""
    try:
        return json.loads({"True": "true", "False": "false", "None": "null"}.get(text, text))
    except (ValueError, RecursionError):
        return text
