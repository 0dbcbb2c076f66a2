"""Synchronizes the catalog with a connected source, then runs that source's write-back."""

import functools
import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from itertools import batched, chain

from genretag.shared.batching import count_song_characters, split_into_batches
from genretag.shared.catalog import Catalog
from genretag.shared.catalog.conflicts import count_conflicts
from genretag.shared.catalog.context import refresh_context
from genretag.shared.catalog.deletion import soft_delete_songs
from genretag.shared.catalog.import_options import (
    ImportCounts,
    ImportOptions,
    SkipCause,
    describe_skipped,
)
from genretag.shared.catalog.importer import find_unchanged_files, import_songs
from genretag.shared.catalog.label_events import Change, ChangeKind
from genretag.shared.catalog.moves import MoveDetector
from genretag.shared.catalog.sources import mark_source_synced, schedule_next_sync
from genretag.shared.catalog.synced_rows import find_unchanged_rows
from genretag.shared.errors import GenretagError
from genretag.shared.logs import redact_secrets
from genretag.shared.models.resolution import read_held_out_accuracy
from genretag.shared.progress import ProgressCallback, ignore_progress
from genretag.shared.readers.dispatch import open_source, validate_records
from genretag.shared.readers.id_set import IdSet
from genretag.shared.readers.records import RecordError, SongRecords
from genretag.shared.settings import Settings
from genretag.shared.song import Song
from genretag.worker.connectors.cell_updates import WriteBackResult
from genretag.worker.connectors.config import list_sources
from genretag.worker.connectors.external_database import ExternalDatabase
from genretag.worker.connectors.lease import SourceBusyError, acquire_source_lease
from genretag.worker.connectors.spool import spool_items
from genretag.worker.connectors.table_reader import build_source_context, read_table_songs
from genretag.worker.connectors.write_back import write_back_source

log = logging.getLogger(__name__)

IDLE_RATIO = 10  # the minimum pause after a sync, as a multiple of its duration
PROGRESS_INTERVAL_RECORDS = 500
SPOOL_BATCH_SIZE = 5000
SECONDS_PER_DAY = 86_400
# A sync that would remove more than both limits has probably read a table in mid-reload.
MAX_REMOVED_COUNT, MAX_REMOVED_FRACTION = 10, 0.2


@dataclass
class SyncResult:
    """The counts of one sync."""

    imported: ImportCounts = field(default_factory=ImportCounts)
    removed_count: int = 0
    error_count: int = 0
    conflict_count: int = 0
    write_back: WriteBackResult | None = None


class SourceSynchronizer:
    """Syncs connected sources into `catalog`."""

    def __init__(self, settings: Settings, catalog: Catalog, *, scheduled: bool = False) -> None:
        """With `scheduled`, never wait for a lease, and check known S3 audio only once a day."""
        self._settings, self._catalog, self._scheduled = settings, catalog, scheduled

    def sync_source(
        self,
        name: str,
        on_error: Callable[[str], None],
        progress: ProgressCallback = ignore_progress,
        *,
        address: str | None = None,
        force: bool = False,
    ) -> SyncResult:
        """Import the source `name`, remove the songs that it no longer has, and write back.

        Args:
            on_error: Called with the message of each non-fatal error, such as a skipped row.
            address: Overrides the stored address, which has no password.
            force: Apply held removals and held labels, and refill cleared cells.
        """
        catalog, result, started_at = self._catalog, SyncResult(), time.monotonic()
        stored_error: str | None = None

        def report_error(message: str) -> None:
            nonlocal stored_error
            result.error_count += 1
            stored_error = stored_error or message
            on_error(message)

        with acquire_source_lease(catalog, name, wait=not self._scheduled) as lease:
            source, definition = lease.source, lease.source.definition
            find_files = functools.partial(find_unchanged_files, catalog, source.number)
            options = ImportOptions(
                change=Change(ChangeKind.SYNC, name),
                force=force,
                read_accuracy=functools.partial(read_held_out_accuracy, self._settings),
                on_error=report_error,
            )
            try:
                read_started_at = catalog.read_clock()
                recheck_s3 = not self._scheduled or _is_another_day(
                    source.synced_at, read_started_at
                )
                root_map = self._settings.root_map
                detector = MoveDetector(catalog, source.number, root_map, recheck_s3=recheck_s3)
                find_rows = functools.partial(
                    find_unchanged_rows, catalog, source.number, root_map, recheck_s3=recheck_s3
                )
                with ExitStack() as stack:
                    database = None
                    if definition.is_sql:
                        address = address or definition.address
                        database = ExternalDatabase(address, self._settings.catalog_url)
                        stack.enter_context(database)
                        records = read_table_songs(
                            database, lease, (lambda _: set()) if force else find_rows
                        )
                    else:
                        records = open_source(
                            definition.address or "",
                            trust_tags=definition.trust_tags,
                            options=definition.file_options,
                            find_unchanged=(lambda _: ()) if force else find_files,
                        )
                    context = build_source_context(source, database, definition.target)
                    options = replace(options, source=context)
                    self._import_records(records, detector, options, result, progress)
                    mark_source_synced(catalog, source.number, read_started_at)
                    refresh_context(catalog)
                    if database:
                        result.write_back = write_back_source(
                            catalog, database, lease, refill=force
                        )
                if result.write_back:
                    for message, row_count in result.write_back.rejections.items():
                        report_error(f"{name}: for {row_count:,} rows, {message}")
                result.conflict_count = count_conflicts(catalog, source.number)
            except (GenretagError, OSError) as error:
                stored_error = str(error)
                raise
            finally:
                min_delay_seconds = IDLE_RATIO * (time.monotonic() - started_at)
                schedule_next_sync(
                    catalog,
                    source.number,
                    delay_seconds=max(definition.sync_interval_seconds, min_delay_seconds),
                    last_error=stored_error and redact_secrets(stored_error),
                )
        return result

    def sync_due_sources(self) -> None:
        """Sync every source that is due, and log its changes or its error."""
        for source in list_sources(self._catalog, due_only=True):
            extra = {"source": source.name}
            try:
                result = self.sync_source(source.name, lambda _: None)
            except SourceBusyError:
                continue
            except (GenretagError, OSError) as error:
                log.warning("%s", error, extra=extra | {"event": "source_failed"})
                continue
            imported = result.imported
            counts = {name: getattr(imported, name) for name in ("added", "updated", "unchanged")}
            counts |= {"removed": result.removed_count, "left_out": result.error_count}
            if sum(counts.values()) > result.imported.unchanged:
                log.info("Synced source", extra=extra | counts | {"event": "source_synced"})

    def _import_records(
        self,
        records: SongRecords,
        detector: MoveDetector,
        options: ImportOptions,
        result: SyncResult,
        progress: ProgressCallback,
    ) -> None:
        catalog, source, root_map = self._catalog, options.source, self._settings.root_map
        assert source
        has_unidentified_records, unchanged_count = False, 0

        def track_records() -> SongRecords:
            nonlocal has_unidentified_records
            for index, (location, record) in enumerate(records):
                # An unreadable file or line may be an existing song, which must not be removed.
                if isinstance(record, RecordError) and not record.is_not_a_song:
                    has_unidentified_records = True
                if index % PROGRESS_INTERVAL_RECORDS == 0:
                    progress(f"Reading {source.name}", index, None)
                yield location, record

        def inspect_batches(songs: Iterator[Song]) -> Iterator[Sequence[Song]]:
            nonlocal unchanged_count
            for batch in split_into_batches(songs, SPOOL_BATCH_SIZE, count_song_characters):
                changed_songs = [song for song in batch if not song.is_unchanged]
                unchanged_count += len(batch) - len(changed_songs)
                detector.inspect_songs(changed_songs)
                yield changed_songs

        with closing(IdSet()) as seen_ids:
            songs = validate_records(track_records(), seen_ids, options.on_error)
            batches = spool_items(inspect_batches(songs))
            if not seen_ids.count:
                options.on_error(f"{source.name} has no songs, so none is removed")
                return
            missing = detector.find_missing_songs(seen_ids.filter_absent, unchanged_count)
        missing_numbers = detector.archive_moved_songs(missing)
        result.imported = import_songs(catalog, chain.from_iterable(batches), root_map, options)
        result.imported.unchanged += unchanged_count
        if suspect_count := result.imported.skipped_labels[SkipCause.SUSPECT]:
            options.on_error(f"{source.name}: {describe_skipped(SkipCause.SUSPECT, suspect_count)}")
        if has_unidentified_records:
            return
        max_removed_count = max(MAX_REMOVED_COUNT, MAX_REMOVED_FRACTION * detector.stored_count)
        if len(missing_numbers) > max_removed_count and not options.force:
            options.on_error(
                f"{source.name} lacks {len(missing_numbers):,} of its {detector.stored_count:,} "
                "songs, so their removal is held. If they were deleted on purpose, run "
                "`genretag sources sync --force`."
            )
            return
        for page in batched(missing_numbers, SPOOL_BATCH_SIZE):
            result.removed_count += soft_delete_songs(catalog, page, label_copies=True)


def _is_another_day(synced_at: float | None, now: float) -> bool:
    return (synced_at or 0) // SECONDS_PER_DAY != now // SECONDS_PER_DAY
