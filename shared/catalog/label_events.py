"""Reads and appends label events, and keeps the labels that songs cache consistent with them.

Apart from `Change` and `ChangeKind`, this module is internal to the catalog.
"""

import functools
import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, func, insert, select, update

from genretag.shared.catalog.change_feed import append_to_feed
from genretag.shared.catalog.context_log import mark_artists
from genretag.shared.catalog.database import AnyRow, Catalog
from genretag.shared.catalog.genres import load_taxonomy, register_labels, update_song_counts
from genretag.shared.catalog.json_columns import decode_list, encode_labels
from genretag.shared.catalog.schema import changes, label_events, songs
from genretag.shared.catalog.songs import lock_songs
from genretag.shared.labels import LabelEvent, Labels, resolve_labels

MAX_SUBJECT_LENGTH = 500
MIGRATION_CHANGE = 0
MIGRATED_ORIGIN = "import"
"""The origin of labels imported under schema 0003, which did not record their table."""

_encode_value = functools.lru_cache(maxsize=4096)(json.JSONEncoder(ensure_ascii=False).encode)


class ChangeKind(StrEnum):
    """The operation that made a change."""

    IMPORT = auto()
    SYNC = auto()
    API = auto()
    REVIEW = auto()
    LABEL = auto()
    UNDO = auto()
    MIGRATION = auto()


@dataclass
class Change:
    """One operation on labels. It can span several transactions, and is undone as a whole."""

    kind: ChangeKind
    subject: str | None = None
    """The imported file, the synced source, or the labelled songs."""
    author: str | None = None
    undoes: int | None = None
    number: int | None = None
    """Set once the change has been committed."""

    def __post_init__(self) -> None:
        if self.subject:  # it is indexed, and a path need not be valid UTF-8
            self.subject = self.subject[-MAX_SUBJECT_LENGTH:].encode(errors="replace").decode()


class _EventRow(NamedTuple):
    song: int
    revision: int
    change: int
    origin: str
    labels: str | None
    reverts: int | None
    precedes: int | None


class _LabelColumns(NamedTuple):
    number: int
    id: str
    labels: str | None
    label_revision: int
    artist_key: str | None


def build_events_query(condition: ColumnElement[bool]) -> Select[*tuple[object, ...]]:
    """Select the events matching `condition`, for `group_events`."""
    query = select(*label_events.c[_EventRow._fields]).where(condition)
    return query.order_by(label_events.c.song, label_events.c.revision)


def group_events(rows: Iterable[AnyRow]) -> dict[int, list[LabelEvent]]:
    """Return the events of `build_events_query` by song number."""
    events_by_song = defaultdict(list)
    for song, revision, change, origin, value, reverts, precedes in rows:
        labels = None if value is None else decode_list(value)
        events_by_song[song].append(LabelEvent(revision, change, origin, labels, reverts, precedes))
    return dict(events_by_song)


def read_events(catalog: Catalog, numbers: Sequence[int]) -> dict[int, list[LabelEvent]]:
    """Return the events of those of the songs `numbers` that have any, by song number."""
    is_requested = catalog.dialect.build_in_clause(label_events.c.song, numbers)
    return group_events(catalog.fetch_rows(build_events_query(is_requested))) if numbers else {}


class LabelWriter:
    """The only writer of label events and of `songs.labels`, for one transaction."""

    def __init__(self, catalog: Catalog, connection: Connection, change: Change | None) -> None:
        """Lock the songs. `change` may be None if no event will be appended."""
        self.catalog, self.connection, self._change = catalog, connection, change
        self.song_count = lock_songs(connection)
        self.taxonomy = load_taxonomy(connection)
        self.change_number = change.number if change else None
        self.changed_ids: list[str] = []
        """Appended to the change feed at the end of the transaction."""
        self.changed_artists: set[str | None] = set()
        """The keys of the artists whose context must be recomputed."""
        self.counts_songs = True
        """Whether to update the genres' song counts. If not, the caller must recount them."""
        self._events: dict[int, list[LabelEvent]] = {}
        self._unstored_rows: list[_EventRow] = []
        self._appended_count = 0
        self._outdated_numbers: set[int] = set()

    def load_events(self, numbers: Sequence[int]) -> None:
        """Read the events of the songs `numbers`. Other songs are assumed to have none."""
        if numbers:
            is_requested = self.catalog.dialect.build_in_clause(label_events.c.song, numbers)
            self._events |= group_events(self.connection.execute(build_events_query(is_requested)))

    def get_events(self, number: int) -> Sequence[LabelEvent]:
        """Return the loaded and appended events of the song `number`."""
        return self._events.get(number, ())

    def append_event(
        self,
        number: int,
        origin: str,
        labels: Labels | None,
        *,
        reverts: int | None = None,
        precedes: int | None = None,
    ) -> None:
        """Append an event to the song `number`, as part of the change."""
        events = self._events.setdefault(number, [])
        change_number = self.change_number or self.record_change()
        events.append(LabelEvent(len(events) + 1, change_number, origin, labels, reverts, precedes))
        self._queue_row(number, events[-1])
        self._appended_count += 1
        self._outdated_numbers.add(number)

    def attribute_event(self, number: int, event: LabelEvent, origin: str) -> None:
        """Record the origin of a migrated `event`, which schema 0003 did not store."""
        self._events[number][event.revision - 1] = event = event._replace(origin=origin)
        self._queue_row(number, event)

    def invalidate_labels(self, numbers: Iterable[int]) -> None:
        """Recompute the cached labels of the loaded songs `numbers`, even without a new event."""
        self._outdated_numbers.update(numbers)

    def record_change(self) -> int:
        """Store the change if it has not been stored, and return its number."""
        if not self.change_number:
            assert self._change
            last_number = self.connection.scalar(select(func.max(changes.c.number))) or 0
            self.change_number = last_number + 1
            values = vars(self._change) | {"number": self.change_number, "event_count": 0}
            now = self.catalog.dialect.now
            self.connection.execute(insert(changes).values(**values, created_at=now))
        return self.change_number

    def is_outdated(self, number: int) -> bool:
        """Return whether the cached labels of the song `number` must be recomputed."""
        return number in self._outdated_numbers

    def recompute_labels(
        self, cached_labels: dict[int, str | None]
    ) -> dict[int, tuple[str | None, int]]:
        """Return the new `labels` and `label_revision` of songs, given their present `labels`.

        The caller must store them.
        """
        if not cached_labels:
            return {}
        self._outdated_numbers -= cached_labels.keys()
        if self.counts_songs:
            old_counts = Counter(cached_labels.values()).items()
            update_song_counts(self.connection, ((decode_list(x), -n) for x, n in old_counts))
        labels_by_song = {n: resolve_labels(self.get_events(n)) for n in cached_labels}
        new_counts = Counter(labels_by_song.values())
        self.taxonomy = register_labels(self.connection, new_counts)
        canonical = {labels: self.taxonomy.resolve_labels(labels) for labels in new_counts}
        if self.counts_songs:
            update_song_counts(self.connection, ((canonical[x], n) for x, n in new_counts.items()))
        encoded = {labels: encode_labels(names) for labels, names in canonical.items()}
        return {
            number: (encoded[labels], len(self.get_events(number)))
            for number, labels in labels_by_song.items()
        }

    def store_labels(self) -> int:
        """Update the songs whose cached labels are outdated; return how many have other labels."""
        if not self._outdated_numbers:
            return 0
        is_outdated = self.catalog.dialect.build_in_clause(
            songs.c.number, [*self._outdated_numbers]
        )
        query = select(*songs.c[_LabelColumns._fields]).where(is_outdated)
        stored_rows = list(map(_LabelColumns._make, self.connection.execute(query)))
        values = self.recompute_labels({row.number: row.labels for row in stored_rows})
        self._outdated_numbers.clear()  # the rest are soft-deleted, and recomputed when restored
        rows = [
            new_row
            for row in stored_rows
            if (new_row := _LabelColumns(*row[:2], *values[row.number], row.artist_key)) != row
        ]
        self.catalog.dialect.upsert_rows(self.connection, songs, rows)
        self.changed_ids += (row.id for row in rows)
        self.changed_artists.update(row.artist_key for row in rows)
        return sum(values[row.number][0] != row.labels for row in stored_rows)

    def flush(self) -> None:
        """Store the events, the cached labels and the change feed's entries."""
        self.store_labels()
        self.catalog.dialect.upsert_rows(self.connection, label_events, self._unstored_rows)
        if self._appended_count:
            statement = update(changes).where(changes.c.number == self.change_number)
            event_count = changes.c.event_count + self._appended_count
            self.connection.execute(statement.values(event_count=event_count))
        mark_artists(self.connection, self.changed_artists)
        append_to_feed(self.connection, self.changed_ids)

    def _queue_row(self, number: int, event: LabelEvent) -> None:
        revision, change, origin, labels, reverts, precedes = event
        value = None if labels is None else _encode_value(labels)
        self._unstored_rows.append(
            _EventRow(number, revision, change, origin, value, reverts, precedes)
        )


def run_label_transaction[T](
    catalog: Catalog,
    change: Change | None,
    callback: Callable[[LabelWriter], T],
    *,
    commit: bool = True,
) -> T:
    """Run `callback` with a `LabelWriter`, and store its events in the same transaction."""

    def run_callback(connection: Connection) -> tuple[T, int | None]:
        writer = LabelWriter(catalog, connection, change)
        result = callback(writer)
        writer.flush()
        return result, writer.change_number

    result, change_number = catalog.run_transaction(run_callback, commit=commit)
    if change and commit:
        change.number = change_number
    return result
