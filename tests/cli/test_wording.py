import pytest
from typer.main import get_command

from tutti.cli.app import app
from tutti.cli.wording import COMMANDS, FLAGS, reworded


@pytest.mark.parametrize(
    ("sent", "shown"),
    [
        (
            "If they are amounts, set 'task' to 'regression'.",
            "If they are amounts, use --task regression.",
        ),
        ("Set 'positive' to change it.", "Set --positive to change it."),
        (
            "For new ones, set validation.group to 'shop id'.",
            "For new ones, use --group 'shop id'.",
        ),
        ("For those that do, set validation.time.", "For those that do, set --time."),
        ("Raise time_limit, or choose others.", "Raise --time-limit, or choose others."),
        (
            "Leave out 'classes', 'dataset' and 'target'.",
            "Leave out --classes, --dataset and --target.",
        ),
        ("'validation.folds' is 1. 'quantiles[0]' is 2.0.", "--folds is 1. --quantile is 2.0."),
        ("The query parameter 'hours' is '999'.", "--hours is '999'."),
        ("Send dayfirst=true or dayfirst=false.", "Send --dayfirst or --no-dayfirst."),
        ("If so, send missing=-200.", "If so, send --missing=-200."),
        ("Name it with decimal=. or decimal=,", "Name it with --decimal=. or --decimal=,"),
        ("If letters look wrong, send encoding=.", "If letters look wrong, send --encoding."),
        ("To keep it, send types=a $(b):category.", "To keep it, send --types 'a $(b):category'."),
        ("GET /v1/models lists those there are.", "'tutti models' lists those there are."),
    ],
)
def test_advice_names_options_and_commands(sent, shown):
    assert reworded(sent) == shown


@pytest.mark.parametrize(
    "message",
    [
        "There is no column 'wieght'. Did you mean 'weight'?",
        "Shuffling the column 'target' changes the model's results most.",
        "In column 'weight', 'set seed or missing=3' is not a number.",
        "The model's level \"it's GET /v1/jobs\" was not seen.",
    ],
)
def test_the_user_s_own_text_is_not_reworded(message):
    assert reworded(message) == message


def test_every_option_and_command_that_advice_names_exists():
    commands = get_command(app).commands
    every = [*commands.values(), *commands["log"].commands.values()]
    flags = {flag for command in every for option in command.params for flag in option.opts}
    assert {flag for named in FLAGS.values() for flag in named.split(" or ")} <= flags
    assert {named.split()[0] for named in COMMANDS.values()} <= set(commands)
