"""Writes genres to a column of an external table, without overwriting a user's value."""

import json
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import batched
from typing import Any

from genretag.shared.catalog import Catalog
from genretag.shared.catalog.change_feed import read_feed_page, read_last_position
from genretag.shared.catalog.conflicts import Conflict, read_conflicts, update_conflicts
from genretag.shared.catalog.genres import read_taxonomy
from genretag.shared.catalog.history import read_label_origins
from genretag.shared.catalog.results import SourceSongGenres, read_source_genres
from genretag.shared.catalog.songs import find_song_numbers
from genretag.shared.catalog.sources import mark_source_written
from genretag.shared.catalog.write_back_log import (
    LogEntry,
    find_matching_entries,
    read_log_entries,
    select_column_entries,
)
from genretag.shared.errors import UnavailableError
from genretag.shared.readers.tables.cells import format_cell
from genretag.shared.settings import Settings
from genretag.shared.taxonomy import compute_genre_key, compute_genre_set, parse_genres
from genretag.worker.connectors.cell_updates import CellUpdate, WriteBackResult, apply_updates
from genretag.worker.connectors.config import WriteBackTarget, list_sources
from genretag.worker.connectors.external_database import ExternalDatabase
from genretag.worker.connectors.lease import SourceBusyError, SourceLease, acquire_source_lease
from genretag.worker.connectors.table_reader import build_source_context

SEPARATOR = "; "
SONG_BATCH_SIZE = 2000
MAX_INCREMENTAL_SONGS = 50_000  # beyond this, one pass over all songs is cheaper


def write_back_recent(
    settings: Settings,
    catalog: Catalog,
    numbers: Sequence[int] | None = None,
    *,
    wait_for_lease: bool = True,
) -> WriteBackResult:
    """Write back the songs `numbers`, or else those changed since each source's last write-back.

    Without `wait_for_lease`, a busy source is skipped. An unavailable database does not block other
    sources: its error is raised at the end.
    """
    result, last_error = WriteBackResult(), None
    for source in list_sources(catalog):
        if not source.definition.target:
            continue
        if not numbers and source.written_position == read_last_position(catalog):
            continue
        try:
            with (
                suppress(SourceBusyError),
                acquire_source_lease(catalog, source.name, wait=wait_for_lease) as lease,
                ExternalDatabase(lease.source.definition.address, settings.catalog_url) as database,
            ):
                if not (target := lease.source.definition.target):
                    continue
                writer = ColumnWriter(catalog, database, lease, target, result)
                if numbers:
                    writer.write_songs(numbers)
                else:
                    writer.write_changes(lease.source.written_position)
        except UnavailableError as error:
            last_error = error
    if last_error:
        raise last_error
    return result


def write_back_source(
    catalog: Catalog, database: ExternalDatabase, lease: SourceLease, *, refill: bool
) -> WriteBackResult | None:
    """Write all songs of the leased source to its target. Return None if it has none."""
    if not (target := lease.source.definition.target):
        return None
    writer = ColumnWriter(catalog, database, lease, target, WriteBackResult(), refill=refill)
    writer.write_changes(None)
    return writer.result


class ColumnWriter:
    """Writes the genres of the leased source's songs to `target`, and adds counts to `result`."""

    def __init__(
        self,
        catalog: Catalog,
        database: ExternalDatabase,
        lease: SourceLease,
        target: WriteBackTarget,
        result: WriteBackResult,
        *,
        refill: bool = False,
    ) -> None:
        """With `refill`, also write the cells that were cleared after an earlier write."""
        self._catalog, self._database, self._lease, self._target = catalog, database, lease, target
        self.result, self._refill = result, refill
        self._source = build_source_context(lease.source, database, target)
        self._taxonomy = read_taxonomy(catalog)
        column = database.describe_table(target.table).columns.get(target.column)
        enum_values = (column and column.enum_values) or ()
        self._enum_values = {compute_genre_key(value): value for value in enum_values}

    def write_changes(self, position: int | None) -> None:
        """Write the songs that follow `position` in the change feed, or all songs if it is None."""
        catalog, locked_count = self._catalog, self.result.locked_count
        last_position, numbers = read_last_position(catalog), None
        if position is not None and 0 <= last_position - position <= MAX_INCREMENTAL_SONGS:
            ids = read_feed_page(catalog, position, last_position - position).ids
            numbers = [*find_song_numbers(catalog, ids).values()]
        self.write_songs(numbers)
        has_locked_rows = self.result.locked_count > locked_count  # the next call retries them
        mark_source_written(
            catalog, self._source.number, position if has_locked_rows else last_position
        )

    def write_songs(
        self, numbers: Sequence[int] | None, on_dry_run: Callable[[CellUpdate], None] | None = None
    ) -> None:
        """Write the songs `numbers`, or all. With `on_dry_run`, pass each update to it instead."""
        songs = read_source_genres(self._catalog, self._source.number, numbers=numbers)
        # A batch is applied while the next is planned: both mostly wait for a database.
        with ThreadPoolExecutor(1) as executor:
            apply_future: Future[None] | None = None
            for batch in batched(songs, SONG_BATCH_SIZE):
                updates, blocked_cells = self._plan_updates(batch)
                if on_dry_run:
                    self.result.written_count += len(updates)
                    for update in updates:
                        on_dry_run(update)
                    continue
                if apply_future:
                    apply_future.result()
                apply_future = executor.submit(self._apply_plan, batch, updates, blocked_cells)
            if apply_future:
                apply_future.result()

    def _apply_plan(
        self,
        songs: Sequence[SourceSongGenres],
        updates: Sequence[CellUpdate],
        blocked_cells: dict[int, str],
    ) -> None:
        if updates:
            self._lease.renew()
            apply_updates(self._catalog, self._database, self._target, updates, self.result)
        self._record_conflicts(songs, blocked_cells)

    def _plan_updates(
        self, songs: Sequence[SourceSongGenres]
    ) -> tuple[list[CellUpdate], dict[int, str]]:
        """Return the updates, and by song number each user's value that blocks a label."""
        keys = {song.id: json.loads(song.row_key) for song in songs if song.row_key}
        cells = self._database.read_values(self._target, [*keys.values()])
        entries_by_id = read_log_entries(self._catalog, [*keys])
        updates: dict[int, CellUpdate] = {}
        differing_cells: dict[int, str] = {}
        for song in songs:
            if (key := keys.get(song.id)) is None or str(key) not in cells:
                continue
            entries = entries_by_id.get(song.id, [])
            entries = select_column_entries(entries, self._source.non_target_columns)
            old_value: Any = cells[str(key)]
            text, new_value = format_cell(old_value), self._format_genres(song.genres or ())
            matches = find_matching_entries(entries, text) if text else []
            is_written = any(entry.confirmed and entry.value == new_value for entry in entries)
            if text and not (song.is_prediction or is_written or self._shows_labels(text, song)):
                differing_cells[song.number] = text
            if text and not matches:
                self.result.user_value_count += 1
            elif self._needs_update(song, text, new_value, matches, is_written=is_written):
                updates[song.number] = CellUpdate(
                    song.id, key, old_value, new_value, song.is_prediction, entries
                )

        blocked_cells = {}
        source_origins = self._source.origin, self._source.target_origin
        for number, origin in read_label_origins(self._catalog, [*differing_cells]).items():
            if number not in updates:
                if origin not in source_origins:  # otherwise it is an edit that awaits a sync
                    blocked_cells[number] = differing_cells[number]
            elif origin == self._source.target_origin:
                # An editor's value became one that we once wrote: by a restore, or by their hand.
                blocked_cells[number] = differing_cells[number]
                del updates[number]
        return [*updates.values()], blocked_cells

    def _needs_update(
        self,
        song: SourceSongGenres,
        text: str,
        new_value: str | None,
        matches: list[LogEntry],
        *,
        is_written: bool,
    ) -> bool:
        """`text` is the cell, which is empty or equals the log entries `matches`."""
        if not text:  # a cell that was cleared stays empty until the genres change
            return bool(new_value) and (self._refill or not is_written)
        if song.genres is None:  # pending or failed: only a withdrawn label is cleared
            return any(entry.confirmed and not entry.by_model for entry in matches)
        if all(entry.suspected for entry in matches):  # `--force` can still accept it as a label
            return compute_genre_set(text) != compute_genre_set(new_value or "")
        is_current = any(e.confirmed and e.by_model == song.is_prediction for e in matches)
        return not (is_written and is_current)

    def _record_conflicts(
        self, songs: Sequence[SourceSongGenres], blocked_cells: dict[int, str]
    ) -> None:
        """Keep the first value seen after each label: a later one is known to be newer than it."""
        stored = read_conflicts(self._catalog, [song.number for song in songs])
        added, resolved_numbers = [], []
        for song in songs:
            conflict, text = stored.get(song.number), blocked_cells.get(song.number)
            is_current = conflict and conflict.label_revision == song.label_revision
            if text and not is_current:
                labels = song.genres or ()
                added.append(
                    Conflict(song.number, song.label_revision, parse_genres(text), labels, False)
                )
            elif conflict and not text and not (is_current and conflict.source_wins):
                resolved_numbers.append(song.number)
        update_conflicts(self._catalog, added, resolved_numbers)

    def _shows_labels(self, text: str, song: SourceSongGenres) -> bool:
        compute_keys = self._taxonomy.compute_keys
        return {*compute_keys(parse_genres(text))} == {*compute_keys(song.genres or ())}

    def _format_genres(self, genres: Sequence[str]) -> str | None:
        """Join as many `genres` as fit in the column, and always at least the first."""
        max_length = self._target.max_length
        kept = list(genres[:1] if self._target.best_only else genres)
        while kept[1:] and max_length and len(SEPARATOR.join(kept)) > max_length:
            kept.pop()
        text = SEPARATOR.join(kept)
        return (self._enum_values.get(compute_genre_key(text), text)) or None
