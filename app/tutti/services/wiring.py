"""Every service, built once over one database and one store."""

from contextlib import AbstractContextManager
from pathlib import Path

from tutti.processes.pool import InProcess
from tutti.services.aliases import Aliases
from tutti.services.blobs import Blobs
from tutti.services.datasets import Datasets
from tutti.services.directory import DirectoryCache
from tutti.services.jobs import Jobs
from tutti.services.keys import Keys
from tutti.services.models import Models
from tutti.services.results import Results
from tutti.services.traffic import Traffic
from tutti.settings import Settings
from tutti.storage.database import Database
from tutti.storage.store import open_store


class Services:
    def __init__(self, settings: Settings, pool: InProcess) -> None:
        store = open_store(settings)
        self.settings = settings
        self.pool = pool
        self.database = database = Database(settings)
        self.blobs = Blobs(database, store)
        self.directory = DirectoryCache(database)
        self.datasets = Datasets(database, self.blobs, settings, pool)
        self.models = Models(database, self.blobs, self.directory, pool)
        self.aliases = Aliases(database, self.blobs, self.directory)
        self.jobs = Jobs(database, self.datasets, self.directory, settings, pool)
        self.results = Results(database, self.models)
        self.keys = Keys(database)
        self.traffic = Traffic(database)

    def scratch(self) -> AbstractContextManager[Path]:
        return self.blobs.scratch()

    def close(self) -> None:
        self.pool.close()
        self.database.close()
