"""The Python API for adding, queueing and cancelling songs, which the commands also use."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import Self

from genretag.shared.catalog import Catalog, JobBatch, JobState, Priority, ResultFilter, jobs
from genretag.shared.catalog.genres import read_taxonomy
from genretag.shared.catalog.import_options import ImportCounts
from genretag.shared.catalog.importer import import_songs
from genretag.shared.catalog.results import read_results
from genretag.shared.catalog.songs import get_song_numbers
from genretag.shared.errors import GenretagError, UnavailableError
from genretag.shared.logs import redact_secrets
from genretag.shared.models import Registry
from genretag.shared.readers.song_columns import normalize_id, normalize_song
from genretag.shared.result import Result
from genretag.shared.settings import Settings
from genretag.shared.song import ALL_FIELDS, Song
from genretag.shared.taxonomy import Taxonomy
from genretag.worker.broker import Broker


class Client:
    """Holds connections to the catalog and to Redis. Thread-safe."""

    def __init__(
        self, settings: Settings | None = None, *, needs_broker: bool = True, create: bool = True
    ) -> None:
        """Open the catalog of `settings`, which default to the environment's.

        If `needs_broker` is false, songs are queued in the catalog even if Redis is unavailable.
        `create` is passed to `Catalog`.
        """
        self._needs_broker = needs_broker
        self.broker_error: str | None = None
        """Why the most recently queued songs could not be published, if they could not."""
        self.settings = settings or Settings.from_environment()
        self.catalog = Catalog(self.settings.catalog_url, create=create)
        self.broker = Broker(self.settings, self.catalog.id)
        self.registry = Registry(self.settings.models_url)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the connections to Redis and the catalog."""
        self.broker.close()
        self.catalog.close()

    def add(self, songs: Iterable[Song]) -> ImportCounts:
        """Add or update `songs`, as `genretag import` does.

        An empty field leaves the stored value unchanged, unless `song.given` names that field.
        """
        taxonomy = read_taxonomy(self.catalog)
        songs = (prepare_new_song(song, taxonomy) for song in songs)
        return import_songs(self.catalog, songs, self.settings.root_map)

    def enqueue(
        self,
        ids: Sequence[str] | None = None,
        *,
        stale: bool = False,
        everything: bool = False,
        urgent: bool = False,
    ) -> int:
        """Queue songs for the workers, and return their count.

        Args:
            ids: The songs to queue, tagged or not. By default, new, changed and cancelled songs.
            stale: Also queue the songs tagged by a version other than production.
            everything: Also queue every other song.
            urgent: Queue them ahead of the backlog.
        """
        catalog = self.catalog
        if ids is None:
            states = JobState.NEW, JobState.CANCELLED
            batches = [jobs.queue_waiting_jobs(catalog, states, urgent=urgent)]
        else:
            priority = Priority.URGENT if urgent else Priority.NEW
            batches = [jobs.queue_songs(catalog, self.get_song_numbers(ids), priority)]
        priority = Priority.URGENT if urgent else Priority.RETAG
        if everything:
            digest = self.registry.get_production_digest()
            batches.append(jobs.queue_all_songs(catalog, priority, digest))
        elif stale:
            digest = self.registry.read_metadata("production").digest
            stale_filter = ResultFilter(stale_for=digest)
            batches.append(jobs.queue_results(catalog, stale_filter, priority, digest))
        return self.publish_batches(chain.from_iterable(batches))

    def retry(self, reason: str | None = None) -> int:
        """Queue the failed songs, and return their count.

        With `reason`, only those whose reason contains that text or whose reason code equals it.
        """
        failures = ResultFilter(failed=True, reason=reason)
        return self.publish_batches(jobs.queue_results(self.catalog, failures, Priority.NEW))

    def cancel(self, *, retags_only: bool = False) -> int:
        """Cancel all non-urgent jobs, and return their count. The scheduler ignores them."""
        priorities = [Priority.RETAG] if retags_only else [Priority.RETAG, Priority.NEW]
        job_count = jobs.cancel_jobs(self.catalog, priorities)
        with suppress(UnavailableError):  # a remaining message finds no job to claim
            for priority in priorities:
                self.broker.purge_queue(priority)
        return job_count

    def result(self, id: str) -> Result:
        """Return the current result of the song `id`."""
        return next(read_results(self.catalog, numbers=self.get_song_numbers([id])))

    def get_song_numbers(self, ids: Sequence[str]) -> list[int]:
        """Normalize `ids`, and return their song numbers. Raise `UnknownSongError` if missing."""
        ids = [ids] if isinstance(ids, str) else ids
        return get_song_numbers(self.catalog, [*map(normalize_id, ids)])

    def publish_batches(self, batches: Iterator[JobBatch]) -> int:
        """Publish the lazy `batches` according to `needs_broker`, and return the song count."""
        if not self._needs_broker:
            return self.publish_best_effort(batches)
        self.broker.check_connection()  # fail before any job is marked as queued
        return self.broker.publish_batches(batches)

    def publish_best_effort(self, batches: Iterable[JobBatch]) -> int:
        """Consume all `batches`, publish them while Redis is available, and return the song count.

        A Redis failure is stored in `broker_error` instead of being raised.
        """
        song_count, message = 0, None
        for batch in batches:
            song_count += len(batch.song_numbers)
            try:
                if not message:
                    self.broker.publish_batches([batch])
            except UnavailableError as error:
                message = f"{error} The songs wait for `genretag run`, `enqueue` or the scheduler."
        self.broker_error = message and redact_secrets(message)
        return song_count


def prepare_new_song(song: Song, taxonomy: Taxonomy) -> Song:
    """Normalize and validate `song`. By default, `given` becomes its non-empty fields."""
    validation_error = normalize_song(song).get_validation_error()
    if validation_error := validation_error or taxonomy.get_validation_error(song.labels):
        raise GenretagError(f"Cannot add song {song.id[:80]!r}: {validation_error}.")
    if song.given is ALL_FIELDS:
        return replace(song, given=frozenset(name for name in ALL_FIELDS if getattr(song, name)))
    return song
