"""Options are declared for the API, the client and the command line. They have to agree."""

import subprocess
import sys
from inspect import signature

from tutti.cli.options import read_args
from tutti.client.options import PredictArgs, ReadArgs, TrainArgs
from tutti.schemas.datasets import ReadOptions
from tutti.schemas.predictions import PredictionQuery
from tutti.schemas.training import TrainingRequest


def test_every_read_option_is_in_the_client_and_the_command_line():
    assert ReadArgs.__optional_keys__ == set(ReadOptions.model_fields)
    assert set(signature(read_args).parameters) == set(ReadOptions.model_fields)


def test_every_field_of_a_prediction_or_a_job_is_in_the_client():
    assert PredictArgs.__optional_keys__ | {"version"} == set(PredictionQuery.model_fields)
    named = {"dataset", "model", "ensemble"}
    assert TrainArgs.__optional_keys__ | named == set(TrainingRequest.model_fields)


def test_declaring_the_options_loads_no_slow_library():
    check = "import sys, tutti.cli.app; assert not {'httpx', 'pydantic'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)
