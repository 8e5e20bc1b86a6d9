"""Reword the service's advice, which names fields and routes, for the command line.

A field is recognised only within a phrase of advice, such as `set 'task' to 'regression'`. The rest
of a message, and above all the user's own quoted text, is left as it is.
"""

import re
import shlex

_NAMED_ALIKE = """by canary classes combine dataset exclude explain exposure force from_version
id_column include_outcomes interval keep keep_days literal members metric min_precision positive
promote seed shadow target task threshold time_limit types version weight days hours"""

FLAGS = {field: "--" + field.replace("_", "-") for field in _NAMED_ALIKE.split()} | {
    "canary.share": "--share",
    "costs": "--false-negative-cost",
    "costs.false_negative": "--false-negative-cost",
    "costs.false_positive": "--false-positive-cost",
    "features": "--feature",
    "monotone": "--increasing or --decreasing",
    "quantiles": "--quantile",
    "tags": "--tag",
    "validation.folds": "--folds",
    "validation.fraction": "--fraction",
    "validation.group": "--group",
    "validation.method": "--validation",
    "validation.time": "--time",
}
COMMANDS = {
    "DELETE /v1/models/{name}": "delete model",
    "GET /v1/datasets": "datasets",
    "GET /v1/jobs": "jobs",
    "GET /v1/keys": "keys",
    "GET /v1/models": "models",
    "POST /v1/batches": "batch",
    "POST /v1/models/{name}/versions": "import",
}

_QUOTED = r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_FIELD = "|".join(map(re.escape, sorted(FLAGS, key=len, reverse=True)))
_NAME = rf"'(?:{_FIELD})(?:\[\d+\])?'"
_NAMES = rf"{_NAME}(?:(?:,| and) {_NAME})*"
_ADVICE = (
    r"\b(?:[Gg]ive|[Ll]eave(?: out)?|[Uu]se|(?:it|again) with|(?:column|predict|others|some|for) in"
    r"|it to|it out of|needs|takes no|without|so|but|the job's|[Tt]he query parameter)"
)
_PHRASE = re.compile(
    rf"\b(?P<set>[Ss]et|[Rr]aise) '?(?P<field>{_FIELD})\b'?(?: to (?P<to>{_QUOTED}))?"
    rf"|(?P<advice>{_ADVICE} (?:{_NAMES}))"
    rf"|(?P<subject>(?:^|(?<=\. )){_NAME})(?= (?:is|needs|lies) )"
    rf"|^'model' is (?P<model>{_QUOTED})\. String should match pattern .*"
    r"|\b(?P<switch>header|dayfirst)=(?P<state>true|false)?"
    r"|\btypes=(?P<types>\S.{0,60}?:(?:boolean|category|datetime|number|tags|text)\b)"
    r"|\b(?P<option>combine|decimal|delimiter|encoding|interval|literal|missing|sheet|types)="
    r"(?P<value>(?<=decimal=)[.,]|\S*?(?=\.?(?:\s|$)))"
    r"|(?P<route>\b(?:DELETE|GET|POST) /v1/[\w/{}]+)"
    rf"|{_QUOTED}"
)


def reworded(message: str) -> str:
    """Return a message from the service with options and commands for its fields and routes."""
    return _PHRASE.sub(_replacement, message)


def _replacement(found: re.Match[str]) -> str:
    if found["set"]:
        flag = FLAGS[found["field"]]
        if found["to"] is None:
            return f"{found['set']} {flag}"
        verb = "Use" if found["set"].istitle() else "use"
        return f"{verb} {flag} {shlex.quote(found['to'][1:-1])}"
    if phrase := found["advice"] or found["subject"]:
        phrase = phrase.removeprefix("The query parameter ")
        return re.sub(r"'([\w.]+)(?:\[\d+\])?'", lambda name: FLAGS[name[1]], phrase)
    if found["model"]:
        return (
            f"{found['model']} cannot name a model. Use up to 100 ASCII letters, digits, dots, "
            "dashes and underscores, starting with a letter or digit."
        )
    if found["switch"]:
        return ("--no-" if found["state"] == "false" else "--") + found["switch"]
    if found["types"]:
        return f"--types {shlex.quote(found['types'])}"
    if found["option"]:
        # The sign keeps a value such as -200 from being read as another option.
        return f"--{found['option']}" + (f"={shlex.quote(found['value'])}" * bool(found["value"]))
    if found["route"] in COMMANDS:
        return f"'tutti {COMMANDS[found['route']]}'"
    return found[0]
