from concurrent.futures import ThreadPoolExecutor

from tests.support.homes import add_versions
from tutti.services.monitoring.traffic import TrafficCounts

REQUEST = TrafficCounts(requests=1, rows=3, seconds=0.001, durations={-80: 1})


def test_counts_that_are_added_at_once_all_arrive(services):
    add_versions(services, 1)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: services.traffic.add("churn", 1, REQUEST), range(40)))
    (version,) = services.traffic.report("churn", [1], hours=1).versions
    assert (version.requests, version.rows) == (40, 120)


def test_counts_of_a_deleted_version_are_dropped(services):
    add_versions(services, 1)
    services.traffic.add("churn", 2, REQUEST)
    assert services.traffic.report("churn", [2], hours=1).versions[0].requests == 0
