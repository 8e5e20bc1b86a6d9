"""`tutti serve` with its guards, metrics, traffic and logs cut out, to show what they cost.

Run it as `python -m benchmarks.serving_bare serve`. Its children import this module again as they
start, so the cuts reach them.
"""

from tutti.api.access import LOCAL, Gate
from tutti.api.watching.journal import Journal
from tutti.api.watching.metrics import Metrics
from tutti.api.watching.recorder import Recorder
from tutti.cli import main

Gate.recognise = lambda self, headers: LOCAL
Journal.admits = lambda self, status, now: False
Metrics.count_request = lambda self, method, route, status, seconds: None
Recorder.note = lambda self, loaded, encoded, started: None

if __name__ == "__main__":
    main()
