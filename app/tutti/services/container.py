"""Every service, built once over one database and one store."""

from tutti.processes.pool import InlinePool
from tutti.services.aliases import AliasService
from tutti.services.audit import AuditService
from tutti.services.blobs import BlobService
from tutti.services.catalog import CatalogCache
from tutti.services.datasets import DatasetService
from tutti.services.default_names import DefaultNameService
from tutti.services.jobs import JobService
from tutti.services.keys import KeyService
from tutti.services.models import ModelService
from tutti.services.monitoring.log_compaction import LogCompactor
from tutti.services.monitoring.outcomes import OutcomeService
from tutti.services.monitoring.prediction_log import PredictionLogService
from tutti.services.monitoring.retraining import RetrainingService
from tutti.services.monitoring.traffic import TrafficService
from tutti.services.results import ResultService
from tutti.settings import Settings
from tutti.storage.blobs.store import open_store
from tutti.storage.db.database import Database


class Services:
    """The services that one process uses."""

    def __init__(self, settings: Settings, pool: InlinePool) -> None:
        store = open_store(settings)
        self.settings = settings
        self.pool = pool
        self.database = database = Database(settings)
        self.blobs = BlobService(database, store)
        self.scratch = self.blobs.scratch
        self.catalog = CatalogCache(database)
        self.datasets = DatasetService(database, self.blobs, settings, pool)
        self.models = ModelService(
            database, self.blobs, self.catalog, self.datasets, settings, pool
        )
        self.default_names = DefaultNameService(database, self.datasets)
        self.aliases = AliasService(database, self.blobs, self.catalog)
        self.jobs = JobService(database, self.datasets, self.catalog, settings, pool)
        self.results = ResultService(database, self.models)
        self.audit = AuditService(database)
        self.keys = KeyService(database)
        self.traffic = TrafficService(database)
        self.logs = PredictionLogService(database, self.blobs, self.catalog, pool)
        self.log_compactor = LogCompactor(database, self.blobs, pool)
        self.outcomes = OutcomeService(
            database, self.blobs, self.catalog, self.logs, settings, pool
        )
        self.retraining = RetrainingService(
            database, self.catalog, self.datasets, self.jobs, self.logs, settings
        )

    def close(self) -> None:
        """End the pool's processes, and close the database."""
        self.pool.close()
        self.database.close()
