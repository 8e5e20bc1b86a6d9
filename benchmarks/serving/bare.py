"""`tutti serve` with its guards, metrics, traffic and logs cut out, to show what they cost.

Run it as `python -m benchmarks.serving.bare serve`. Its children import this module again as they
start, so the cuts reach them.
"""

from tutti.api.auth import LOCAL, Authenticator
from tutti.cli import main
from tutti.serving.monitoring.access_log import AccessLog
from tutti.serving.monitoring.prometheus import PrometheusMetrics
from tutti.serving.monitoring.traffic import TrafficRecorder

Authenticator.cached_caller = lambda self, headers: LOCAL
AccessLog.should_log = lambda self, status, now: False
PrometheusMetrics.count_request = lambda self, method, route, status, seconds: None
TrafficRecorder.record = lambda self, loaded, encoded, decision, started: None

if __name__ == "__main__":
    main()
