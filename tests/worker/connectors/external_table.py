"""A user's table for the connector tests, with operations on the catalog that syncs it."""

from dataclasses import replace

from sqlalchemy import create_engine, text

from genretag.shared.catalog import Priority, jobs
from genretag.shared.catalog.claims import JobStore
from genretag.shared.catalog.results import read_results
from genretag.worker.connectors.column_mapping import resolve_target
from genretag.worker.connectors.config import SourceDefinition, get_source, save_source
from genretag.worker.connectors.external_database import ExternalDatabase
from genretag.worker.connectors.registration import register_source
from genretag.worker.connectors.sync import SourceSynchronizer
from genretag.worker.connectors.write_back import write_back_recent
from tests.shared.catalog.fake_worker import collect_numbers, finish_claim

TABLE = '"Faixas 100%"'


class ExternalTable:
    """Creates `TABLE`, with three rows, in the database at `url`."""

    def __init__(self, url, settings, catalog):
        self.url, self.settings, self.catalog, self.errors = url, settings, catalog, []
        self.engine = create_engine(url.replace("postgresql:", "postgresql+psycopg:"))
        self.execute(
            f'CREATE TABLE {TABLE} (pk INTEGER PRIMARY KEY, "A Letra" TEXT, genre VARCHAR(20), '
            "auto TEXT, strict TEXT NOT NULL DEFAULT '' CHECK (strict <> 'Pop'), year INTEGER)"
        )
        self.execute(
            f"INSERT INTO {TABLE} (pk, \"A Letra\") VALUES (1, 'um'), (2, 'dois'), (3, 'três')"
        )

    def execute(self, statement, **parameters):
        with self.engine.begin() as connection:
            result = connection.execute(text(statement), parameters)
            return result.scalars().all() if result.returns_rows else None

    def set_cell(self, pk, value, column="genre"):
        self.execute(f"UPDATE {TABLE} SET {column} = :value WHERE pk = :pk", value=value, pk=pk)

    def read_column(self, name="genre"):
        return self.execute(f"SELECT {name} FROM {TABLE} ORDER BY pk")

    def connect_source(self, name="s", target_column=None, **options):
        options = options or {"table": "faixas 100%", "columns": {"lyrics": "a letra"}}
        definition = SourceDefinition(address=self.url, **options)
        source = register_source(self.settings, self.catalog, name, definition)
        if target_column:
            target = self.resolve_target(target_column)
            save_source(self.catalog, name, replace(source.definition, target=target))
        return self.sync_source(name)

    def resolve_target(self, column):
        with ExternalDatabase(self.url, self.settings.catalog_url) as database:
            definition = get_source(self.catalog, "s").definition
            return resolve_target(database, definition, column, key="pk", best_only=False)

    def sync_source(self, name="s"):
        return SourceSynchronizer(self.settings, self.catalog).sync_source(name, self.errors.append)

    def retag_songs(self, genre, **fields):
        """Predict `genre` for every song, and run write-back."""
        job_store = JobStore(self.catalog, 60)
        numbers = collect_numbers(jobs.queue_all_songs(self.catalog, Priority.NEW, None))
        finish_claim(job_store, job_store.claim_jobs(numbers, "v2"), genre, **fields)
        write_back_recent(self.settings, self.catalog)

    def sync_and_read_labels(self):
        self.sync_source()
        return {result.id: result.labels for result in read_results(self.catalog) if result.labels}
