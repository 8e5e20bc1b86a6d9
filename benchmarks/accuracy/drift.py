"""Count false alarms: columns and predictions flagged on traffic like the training rows."""

from collections import Counter

from benchmarks.support.harness import print_table
from benchmarks.support.real_data import data_arguments, real_sets, warm_service
from tests.support.service import ok

FOREST = {"kind": "random_forest", "n_estimators": 20}
ROWS_SENT = (40, 200, 2000)


def main() -> None:
    arguments = data_arguments(__doc__).parse_args()
    judged, flagged = Counter(), Counter()
    with warm_service() as service:
        for data in real_sets(arguments):
            model = service.train(service.upload(data.train), data.target, FOREST)["model"]
            for start, end in zip((0, *ROWS_SENT), ROWS_SENT, strict=False):
                rows = data.test[start:end].write_csv()
                ok(service.http.post(f"/v1/models/{model}/predict", content=rows))
                (version,) = ok(service.http.get(f"/v1/models/{model}/traffic"))["versions"]
                reports = {"columns": version["columns"], "predictions": [version["predictions"]]}
                for what, own in reports.items():
                    judged[what] += len(own)
                    flagged[what] += sum(report["drifted"] for report in own)
    print_table(["", "Judged", "Flagged"], ([n, str(judged[n]), str(flagged[n])] for n in judged))


if __name__ == "__main__":
    main()
