"""The routes, a file for each resource. They translate; the work is done in `tutti.services`."""

from tutti.api.routes import (
    aliases,
    audit,
    datasets,
    jobs,
    keys,
    models,
    operations,
    outcomes,
    predictions,
    theory,
)

ROUTERS = [
    each.router
    for each in (
        datasets,
        jobs,
        models,
        aliases,
        outcomes,
        predictions,
        theory,
        audit,
        keys,
        operations,
    )
]
