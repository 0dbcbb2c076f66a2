"""Decides which label events an imported row emits, given the song's history.

An origin emits an event only if its value differs from its own previous value, so that a repeated
import changes nothing, and a copy of an old table reverts no correction.
"""

import functools
from collections import Counter
from collections.abc import Sequence, Set
from typing import NamedTuple

from genretag.shared.catalog.import_options import ImportOptions, SkipCause, SourceContext
from genretag.shared.catalog.label_events import (
    MIGRATED_ORIGIN,
    MIGRATION_CHANGE,
    ChangeKind,
    LabelWriter,
)
from genretag.shared.catalog.write_back_log import (
    LogEntry,
    find_matching_entries,
    select_column_entries,
)
from genretag.shared.labels import (
    CORRECTION_ORIGIN,
    LabelEvent,
    Labels,
    find_winning_event,
    list_active_events,
    resolve_labels,
)
from genretag.shared.song import ExportedRow, Song
from genretag.shared.taxonomy import parse_genres

API_ORIGIN = "api"
FILE_TAGS_ORIGIN = "file tags"


class Proposal(NamedTuple):
    """A new value of an origin. It becomes an event unless it turns out to be a prediction."""

    number: int
    id: str
    origin: str
    labels: Labels
    column: str | None = None
    """For a connected table, the column that holds the value."""
    exported_row: ExportedRow | None = None
    """For an export without a `predicted` column, whose `genres` may be an unedited prediction."""


class LabelRules:
    """Applies the rules to one batch: appends withdrawals, and collects `proposals`."""

    def __init__(self, writer: LabelWriter, options: ImportOptions, file_changes: Set[int]) -> None:
        """`file_changes` are the numbers of the earlier imports of the same file."""
        self._writer, self._options, self._file_changes = writer, options, file_changes
        self._is_api = options.change.kind == ChangeKind.API
        self.proposals: list[Proposal] = []
        self.skipped: Counter[SkipCause] = Counter()
        self.held_numbers: set[int] = set()
        """The songs of a source whose cell is skipped as a suspected prediction."""

    def apply_song(
        self, song: Song, number: int, log_entries: Sequence[LogEntry], *, is_new_to_source: bool
    ) -> None:
        """Apply the labels of `song`, which is stored as `number`. Its events must be loaded."""
        if song.exported_row:
            self._apply_exported_row(song, number, song.exported_row)
        elif source := self._options.source:
            self._apply_source_row(song, number, log_entries, source, is_new_to_source)
        elif "labels" in song.given:
            self._apply_table_row(song, number, log_entries)

    def _apply_table_row(self, song: Song, number: int, log_entries: Sequence[LogEntry]) -> None:
        origin = API_ORIGIN if self._is_api else _build_table_origin(song.given)
        origin = FILE_TAGS_ORIGIN if song.file_signature else self._options.origin or origin
        events, labels = self._writer.get_events(number), song.labels
        if not events and not log_entries:  # nearly every row of a first import
            if labels:
                self.proposals.append(Proposal(number, song.id, origin, labels))
            return
        active_events = list_active_events(events)
        own_events = [event for event in active_events if event.origin == origin]
        previous = (own_events[-1].labels if own_events else None) or ()
        if not labels:
            if previous and not self._is_unchanged_in_file((), own_events):
                self._writer.append_event(number, origin, None)
            if self._is_api:
                self._clear_imported_labels(song, number)
            return
        is_claimed = not own_events and self._claim_event(number, origin, labels, MIGRATED_ORIGIN)
        is_sheet = song.given == {"labels"}
        if self._are_equal(labels, resolve_labels(events)):
            # A sheet of ids and genres may be a trimmed export, which only repeats the labels.
            if not (is_claimed or self._are_equal(labels, previous)) and (previous or not is_sheet):
                self._writer.append_event(number, origin, labels)
            return
        if own_events:
            is_stale = self._are_equal(labels, previous)
            is_stale = is_stale or self._is_unchanged_in_file(labels, own_events)
        else:
            is_stale = self._has_value(active_events, labels)
        may_be_dump = not (is_sheet or self._is_api)
        if is_stale and not self._options.force:
            self.skipped[SkipCause.STALE] += 1
        elif (
            may_be_dump
            and not self._options.force
            and find_matching_entries(log_entries, _join_labels(labels))
        ):
            self.skipped[SkipCause.WRITTEN] += 1
        else:
            self.proposals.append(Proposal(number, song.id, origin, labels))

    def _is_unchanged_in_file(self, labels: Labels, own_events: Sequence[LabelEvent]) -> bool:
        """Return whether the file being imported already had `labels` at an earlier import.

        Tables with the same columns share an origin, so `own_events` can include another file's.
        """
        if not self._file_changes or self._options.force:
            return False
        file_changes = [e.change for e in own_events if e.change in self._file_changes]
        last_change = max(file_changes, default=min(self._file_changes))
        values = [event.labels for event in own_events if event.change <= last_change]
        return self._are_equal(labels, (values[-1] if values else None) or ())

    def _clear_imported_labels(self, song: Song, number: int) -> None:
        """Handle an API call with empty labels: a call that sets nothing else clears any import."""
        winner = find_winning_event(self._writer.get_events(number))
        if not (winner and winner.labels):
            return
        if winner.origin == MIGRATED_ORIGIN:
            self._writer.append_event(number, MIGRATED_ORIGIN, None)
        elif song.given == {"labels"} and winner.origin.startswith(("table", FILE_TAGS_ORIGIN)):
            self._writer.append_event(number, API_ORIGIN, ())

    def _apply_exported_row(self, song: Song, number: int, row: ExportedRow) -> None:
        """Emit a correction only if `row` was edited since it was exported."""
        events, revision = self._writer.get_events(number), row.label_revision
        current_labels = resolve_labels(events)
        if revision is not None and revision <= len(events):
            exported_labels, seen_events = resolve_labels(events[:revision]), events[revision:]
            was_labelled = row.source == "people" if row.source else bool(exported_labels)
        else:  # no revision, or one from another catalog or from after the restored backup
            exported_labels, seen_events = current_labels, events
            was_labelled = row.source == "people"

        edits = []
        if row.labels and not self._are_equal(row.labels, exported_labels):
            edits.append(row.labels)
        if row.genres and not self._are_equal(row.genres, exported_labels):
            is_prediction = self._are_equal(row.genres, row.predicted or ())
            if was_labelled or not (is_prediction or (row.labels and row.predicted is None)):
                edits.append(row.genres)
        if not edits and was_labelled and self._is_cleared(row, exported_labels):
            edits.append(())
        for labels in edits:
            if self._are_equal(labels, current_labels):
                return
            if self._options.force or not self._has_value(seen_events, labels):
                may_be_prediction = not (was_labelled or row.labels) and row.predicted is None
                unverified_row = row if may_be_prediction else None
                self.proposals.append(
                    Proposal(number, song.id, CORRECTION_ORIGIN, labels, None, unverified_row)
                )
                return
        if edits:
            self.skipped[SkipCause.STALE] += 1

    def _is_cleared(self, row: ExportedRow, exported_labels: Labels) -> bool:
        """Return whether `row` was exported with `exported_labels`, and a cell was then emptied."""
        cells = [cell for cell in (row.labels, row.genres) if cell is not None]
        if not exported_labels or () not in cells:
            return False
        return row.label_revision is not None or any(cells)

    def _apply_source_row(
        self,
        song: Song,
        number: int,
        log_entries: Sequence[LogEntry],
        source: SourceContext,
        is_new_to_source: bool,
    ) -> None:
        """A value entered in the write-back column takes precedence over the `genres` column."""
        is_first_read = is_new_to_source or source.synced_at is None
        apply_cell = functools.partial(self._apply_source_cell, song.id, number, is_first_read)
        other_columns = source.non_genres_columns
        if (cell := song.write_back_cell) is not None:
            entries = select_column_entries(log_entries, source.non_target_columns)
            cell_labels = parse_genres(cell)
            if apply_cell(source.target_origin, source.target_column, cell_labels, entries):
                return
            if source.target_is_genres_column:
                return
            if cell_labels != song.labels:  # so a view's `genres` is not this column renamed
                other_columns = {*other_columns, source.target_column or ""}
        if "labels" in song.given:
            entries = select_column_entries(log_entries, other_columns)
            apply_cell(source.origin, source.genres_column, song.labels, entries)

    def _apply_source_cell(
        self,
        id: str,
        number: int,
        is_first_read: bool,
        origin: str,
        column: str | None,
        labels: Labels,
        log_entries: Sequence[LogEntry],
    ) -> bool:
        """Apply one column's `labels`. Return whether they are a value that a person entered."""
        if labels and (matches := find_matching_entries(log_entries, _join_labels(labels))):
            if not all(entry.suspected for entry in matches):
                return False
            if not self._options.force:
                self.skipped[SkipCause.WRITTEN] += 1
                self.held_numbers.add(number)
                return False
        events = self._writer.get_events(number)
        # Undone events count here: otherwise the next sync would repeat an undone one.
        own_events = [event for event in events if event.origin == origin and not event.reverts]
        if self._are_equal(labels, (own_events[-1].labels if own_events else None) or ()):
            return bool(labels)
        assert self._options.source
        if not labels:
            self._writer.append_event(number, origin, None)
        elif own_events:
            self.proposals.append(Proposal(number, id, origin, labels, column))
        elif self._claim_event(
            number, origin, labels, MIGRATED_ORIGIN, self._options.source.origin
        ):
            pass
        elif is_first_read and self._has_value(events, labels):
            self._writer.append_event(number, origin, labels, precedes=1)
        else:
            self.proposals.append(Proposal(number, id, origin, labels, column))
        return bool(labels)

    def _claim_event(self, number: int, origin: str, labels: Labels, *old_origins: str) -> bool:
        """Attribute to `origin` a migrated event of `old_origins` with `labels`, if any."""
        for event in self._writer.get_events(number):
            is_migrated = event.change == MIGRATION_CHANGE and event.origin in old_origins
            if is_migrated and self._are_equal(event.labels or (), labels):
                self._writer.attribute_event(number, event, origin)
                return True
        return False

    def _has_value(self, events: Sequence[LabelEvent], labels: Labels) -> bool:
        return any(e.labels is not None and self._are_equal(e.labels, labels) for e in events)

    def _are_equal(self, first: Labels, second: Labels) -> bool:
        compute_keys = self._writer.taxonomy.compute_keys
        return first == second or compute_keys(first) == compute_keys(second)


@functools.lru_cache(maxsize=256)
def _build_table_origin(fields: frozenset[str]) -> str:
    """Tables with the same columns are one origin."""
    return f"table ({', '.join([*sorted(fields - {'labels'}), 'genres'])})"


def _join_labels(labels: Labels) -> str:
    return "; ".join(labels)
