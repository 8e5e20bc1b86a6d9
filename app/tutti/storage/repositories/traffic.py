"""Rows of traffic figures: one for each version and hour, which every API process adds to."""

from dataclasses import dataclass

from sqlalchemy import delete, select

from tutti.storage.db.schema import traffic, versions
from tutti.storage.repositories.base import Repository


@dataclass(frozen=True)
class TrafficRow:
    version: int
    figures: str


class TrafficRepository(Repository):
    def get(self, model: str, version: int, hour: int) -> str | None:
        query = select(traffic.c.figures).filter_by(model=model, version=version, hour=hour)
        figures: str | None = self.connection.scalar(query)
        return figures

    def put(self, model: str, version: int, hour: int, figures: str) -> None:
        """Replace an hour's figures, unless the version has been deleted meanwhile."""
        if self._first(select(versions.c.version).filter_by(model=model, version=version)):
            self._upsert(
                traffic, {"model": model, "version": version, "hour": hour}, {"figures": figures}
            )

    def since(self, model: str, hour: int) -> list[TrafficRow]:
        query = select(traffic.c.version, traffic.c.figures).filter_by(model=model)
        return [TrafficRow(*row.values()) for row in self._all(query.where(traffic.c.hour >= hour))]

    def forget_before(self, model: str, hour: int) -> None:
        self._changes(delete(traffic).filter_by(model=model).where(traffic.c.hour < hour))
