"""Compare a job's reported error with its test error, over several splits to reduce noise."""

from collections import defaultdict

import numpy as np

from benchmarks.support.real_data import (
    SPECS,
    data_arguments,
    geometric_mean,
    print_ratios,
    real_sets,
    run,
    warm_service,
)

KINDS = ("random_forest", "gradient_boosting", "blending", "stacking")


def main() -> None:
    parser = data_arguments(__doc__)
    parser.add_argument("--splits", type=int, default=3)
    arguments = parser.parse_args()
    ratios = defaultdict(list)
    with warm_service() as service:
        for later in range(arguments.splits):
            for data in real_sets(arguments, later):
                runs = [run(service, data, SPECS[kind]) for kind in KINDS]
                ratios[data.name].append(
                    [data.reported_error(r.job["metrics"]) / data.error(r.outputs) for r in runs]
                )
    means = {
        name: [geometric_mean(kind) for kind in np.transpose(own)] for name, own in ratios.items()
    }
    print_ratios(["Reported / test error", *KINDS], means)


if __name__ == "__main__":
    main()
