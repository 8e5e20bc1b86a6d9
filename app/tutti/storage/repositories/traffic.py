"""Rows of traffic counts: one for each version and hour, which every API process adds to."""

from sqlalchemy import delete, select

from tutti.storage.db.schema import traffic, versions
from tutti.storage.repositories.base import Repository


class TrafficRepository(Repository):
    """Queries of traffic counts, which are JSON. Hours are counted from the epoch."""

    def get(self, model: str, version: int, hour: int) -> str | None:
        """Return a version's counts for an hour, or None."""
        query = select(traffic.c.figures).filter_by(model=model, version=version, hour=hour)
        return self._text(query)

    def put(self, model: str, version: int, hour: int, figures: str) -> None:
        """Replace an hour's counts, unless the version has been deleted meanwhile."""
        if self._first(select(versions.c.version).filter_by(model=model, version=version)):
            self._upsert(
                traffic, {"model": model, "version": version, "hour": hour}, {"figures": figures}
            )

    def since(self, model: str, hour: int) -> list[tuple[int, str]]:
        """Return the version and the counts of each of a model's rows from `hour` on."""
        query = select(traffic.c.version, traffic.c.figures).filter_by(model=model)
        rows = self._all(query.where(traffic.c.hour >= hour))
        return [(row["version"], row["figures"]) for row in rows]

    def delete_before(self, model: str, hour: int) -> None:
        """Delete a model's counts from before `hour`."""
        self._execute(delete(traffic).filter_by(model=model).where(traffic.c.hour < hour))
