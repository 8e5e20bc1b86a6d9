"""Kill Tutti's processes at random under load, then look for anything lost, duplicated or stuck.

    python -m benchmarks.endurance.faults --kills 1000 --seed 0 --services 2

A kill costs the time that its victim takes to start again, and often a lease as well. Separate
services share the kills, so that one starts processes while another waits.

The seed fixes the order of the kills and the pauses. Where each lands is up to the machine.
"""

import argparse
import itertools
import json
import operator
import random
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from pathlib import Path

from tests.support.faults import SETTINGS, VICTIMS, Outcome, run
from tests.support.fleet import Fleet


def _run_service(kills: int, seed: int) -> Outcome:
    with tempfile.TemporaryDirectory() as folder, Fleet(Path(folder), SETTINGS) as fleet:
        return run(fleet, random.Random(seed).choices(VICTIMS, k=kills), seed)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--services", type=int, default=2)
    arguments = parser.parse_args()
    shares = [len(range(n, arguments.kills, arguments.services)) for n in range(arguments.services)]
    started = time.monotonic()
    with ThreadPoolExecutor(arguments.services) as pool:
        outcomes = list(pool.map(_run_service, shares, itertools.count(arguments.seed)))
    totals = {
        name: reduce(operator.add, (vars(outcome)[name] for outcome in outcomes))
        for name in vars(outcomes[0])
    }
    print(json.dumps(totals | {"seconds": round(time.monotonic() - started)}, indent=2))
    return bool(totals["faults"])


if __name__ == "__main__":
    sys.exit(main())
