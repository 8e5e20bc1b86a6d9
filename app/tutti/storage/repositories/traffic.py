"""Rows of traffic counts: one for each version and hour, which every API process adds to."""

from sqlalchemy import delete, insert, select, update

from tutti.storage.db.schema import traffic, versions
from tutti.storage.repositories.base import Repository


class TrafficRepository(Repository):
    """Queries of traffic counts, which are JSON. Hours are counted from the epoch."""

    def get(self, model: str, version: int, hour: int) -> str | None:
        """Return a version's counts for an hour, or None."""
        query = select(traffic.c.figures).filter_by(model=model, version=version, hour=hour)
        return self._text(query)

    def start(self, model: str, version: int, hour: int, figures: str) -> bool:
        """Insert an hour's first counts. Return False if another process has done so.

        The counts of a version that has been deleted meanwhile are dropped.
        """
        if self.get(model, version, hour):
            return False
        if self._first(select(versions.c.version).filter_by(model=model, version=version)):
            key = {"model": model, "version": version, "hour": hour}
            self._execute(insert(traffic).values(figures=figures, **key))
        return True

    def replace(self, model: str, version: int, hour: int, old: str, new: str) -> bool:
        """Replace an hour's counts if they are still `old`, and return whether they were."""
        statement = update(traffic).filter_by(model=model, version=version, hour=hour, figures=old)
        return self._execute(statement.values(figures=new)) == 1

    def since(self, hour: int, model: str | None) -> list[tuple[str, int, str]]:
        """Return the model, version and counts of each row from `hour` on, oldest first."""
        query = select(traffic).where(traffic.c.hour >= hour).order_by(traffic.c.hour)
        rows = self._all(query if model is None else query.filter_by(model=model))
        return [(row["model"], row["version"], row["figures"]) for row in rows]

    def delete_before(self, model: str, hour: int) -> None:
        """Delete a model's counts from before `hour`."""
        self._execute(delete(traffic).filter_by(model=model).where(traffic.c.hour < hour))
