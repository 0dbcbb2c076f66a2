"""A catalog team's operations: commands run in this process, and a table of their own."""

import csv
import io
import json
import logging
import random
from contextlib import redirect_stdout
from typing import NamedTuple

from sqlalchemy import create_engine, delete, insert, select, text

from genretag.cli.main import app
from genretag.shared.catalog import Priority, jobs, schema
from genretag.shared.catalog.claims import JobStore
from genretag.shared.catalog.results import read_results
from genretag.shared.catalog.songs import get_song_numbers
from genretag.shared.errors import GenretagError
from genretag.shared.result import FailureCode, Result, TaggingOutput
from genretag.shared.settings import Settings
from genretag.shared.song import Embedding
from genretag.worker.connectors.write_back import write_back_recent
from harness.deployment import write_table
from tests.shared.catalog.editing import save_correction
from tests.shared.catalog.fake_worker import collect_numbers

MODEL_GENRES = ("Rock", "Samba", "Hip Hop", "Forró", "ลูกทุ่ง")


class CommandOutput(NamedTuple):
    stdout: str
    log: str


def predict_genre(id, version):
    """The stand-in for a model: successive versions disagree on every song."""
    return MODEL_GENRES[(sum(id.encode()) + version) % len(MODEL_GENRES)]


class Workflow:
    """`table_url` is the database of the team's table `tracks`, which is not the catalog's."""

    def __init__(self, catalog, table_url, directory):
        self.catalog, self.table_url, self.directory = catalog, table_url, directory
        self.settings = Settings.from_environment()
        self.music_directory = directory / "music"
        self.music_directory.mkdir()
        self.engine = create_engine(table_url.replace("postgresql:", "postgresql+psycopg:"))

    def run(self, *arguments, expected_status=0):
        stdout, log = io.StringIO(), io.StringIO()
        logger, handler = logging.getLogger("genretag"), logging.StreamHandler(log)
        logger.setLevel(logging.INFO)
        logger.addHandler(handler)
        try:
            with redirect_stdout(stdout):
                status = app(list(map(str, arguments)), standalone_mode=False) or 0
        except GenretagError as error:
            status = 2
            log.write(str(error))
        finally:
            logger.removeHandler(handler)
        output = CommandOutput(stdout.getvalue(), log.getvalue())
        assert status == expected_status, output
        return output

    def read_json(self, *arguments):
        return json.loads(self.run(*arguments, "--json").stdout)

    def sync(self, *options, **keywords):
        return self.run("sources", "sync", *options, **keywords)

    def import_rows(self, name, rows, *options, **keywords):
        return self.run("import", write_table(self.directory / name, rows), *options, **keywords)

    def import_songs(self, count, **columns):
        """Import songs with the ids "0", "1"...; each of `columns` is a function of the index."""
        rows = [
            {"id": str(i), "lyrics": f"song {i}"} | {name: f(i) for name, f in columns.items()}
            for i in range(count)
        ]
        self.import_rows("catalog.csv", rows)
        return rows

    def export_rows(self):
        return list(csv.DictReader(io.StringIO(self.run("export", "--format", "csv").stdout)))

    def correct(self, id, *labels, write_back=True):
        """Do what `PUT /api/labels` does. Return the number of the change."""
        numbers = get_song_numbers(self.catalog, [id])
        change = save_correction(self.catalog, numbers[0], labels)
        if write_back:
            write_back_recent(self.settings, self.catalog, numbers)
        return change

    def read_results(self):
        return {result.id: result for result in read_results(self.catalog)}

    def read_labels(self):
        return {id: "; ".join(r.labels) for id, r in self.read_results().items() if r.labels}

    def tag_songs(self, version, *, pending_only=False, write_back=True, predict=predict_genre):
        """Store a prediction for each song, or a failure if its audio is missing."""
        batches = jobs.queue_waiting_jobs(self.catalog)
        if not pending_only:
            batches = jobs.queue_all_songs(self.catalog, Priority.NEW, None)
        job_store, outputs = JobStore(self.catalog, 60), {}
        claim = job_store.claim_jobs(collect_numbers(batches), f"v{version}")
        for job in claim.jobs:
            result = Result(job.song.id, "tagged", (predict(job.song.id, version),))
            result.scores = dict.fromkeys(MODEL_GENRES, 0.2)
            if job.song.audio and not (self.directory / job.song.audio.location).exists():
                result = Result(job.song.id, "failed", reason="missing")
                result.reason_code = FailureCode.MISSING
            result.model = f"v{version}"
            outputs[job.number] = TaggingOutput(result, Embedding("key", job.song.id.encode()))
        job_store.finish_jobs(claim, outputs)
        if write_back:
            self.write_back()
        return len(outputs)

    def write_back(self):
        return write_back_recent(self.settings, self.catalog)

    def write_audio(self, name, seed):
        """Files have equal sizes, as constant-bitrate tracks of one duration do."""
        (path := self.music_directory / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(random.Random(seed).randbytes(20_000))
        return path

    def execute(self, statement, parameters=None):
        with self.engine.begin() as connection:
            result = connection.execute(text(statement), parameters)
            return result.all() if result.returns_rows else None

    def create_tracks(self, count, genre_type="TEXT"):
        self.execute(
            "CREATE TABLE tracks "
            f"(id INTEGER PRIMARY KEY, audio TEXT, title TEXT, genre {genre_type})"
        )
        for index in range(count):
            self.write_audio(f"{index}.mp3", index)
        self.restore_tracks([(i, f"{i}.mp3", f"Title {i}", None) for i in range(count)])

    def connect_tracks(self, *options, write_back="genre", **keywords):
        source = self.table_url, "--table", "tracks", "--audio-root", self.music_directory
        output = self.run("sources", "add", "db", *source, *options, **keywords)
        if write_back:
            self.run("sources", "write-back", "db", write_back)
        return output

    def dump_tracks(self):
        return self.execute("SELECT * FROM tracks ORDER BY id")

    def restore_tracks(self, rows):
        self.execute("DELETE FROM tracks")
        if parameters := [dict(zip("abcd", row, strict=True)) for row in rows]:
            self.execute("INSERT INTO tracks VALUES (:a, :b, :c, :d)", parameters)

    def set_cell(self, id, value):
        self.execute(
            "UPDATE tracks SET genre = :value WHERE id = :id", {"value": value, "id": int(id)}
        )

    def read_cells(self, column="genre"):
        return {str(id): value for id, value in self.execute(f"SELECT id, {column} FROM tracks")}

    def dump_catalog(self):
        tables = schema.metadata.sorted_tables
        return {t: [r._asdict() for r in self.catalog.fetch_rows(select(t))] for t in tables}

    def restore_catalog(self, dump):
        def replace_rows(connection):
            for table, rows in dump.items():
                connection.execute(delete(table))
                if rows:
                    connection.execute(insert(table), rows)

        self.catalog.run_transaction(replace_rows)
