"""Compare `auto`'s test error, at time limits of 6 and 30 s, with AutoGluon's after 60 s."""

from collections.abc import Iterator

from benchmarks.harness import print_table
from benchmarks.real_data import data_arguments, geometric_mean, real_sets, run, warm_service
from tests.support.service import ok


def main() -> None:
    parser = data_arguments(__doc__)
    parser.add_argument("--limits", type=float, nargs="+", default=[6, 30])
    arguments = parser.parse_args()
    ratios: dict[float, list[float]] = {limit: [] for limit in arguments.limits}

    def rows() -> Iterator[list[str]]:
        for data in real_sets(arguments):
            cells = [data.name]
            for limit in arguments.limits:
                done = run(service, data, {"kind": "auto"}, time_limit=limit)
                card = ok(service.http.get(f"/v1/models/{done.job['model']}/versions/1"))
                ratios[limit].append(data.error(done.outputs) / data.autogluon)
                cells += [
                    f"{ratios[limit][-1]:.3f}",
                    f"{done.seconds:.1f}",
                    f"{card['latency_us']:.0f}",
                    f"{card['artifact_bytes'] / 1e6:.1f}",
                ]
            yield cells
        means = (f"**{geometric_mean(each):.3f}**" for each in ratios.values())
        yield ["**geometric mean**", *(cell for mean in means for cell in (mean, "", "", ""))]

    columns = [
        name for limit in ratios for name in (f"Error at {limit:g} s", "Took, s", "us a row", "MB")
    ]
    with warm_service() as service:
        print_table(["Dataset", *columns], rows())


if __name__ == "__main__":
    main()
