"""Operations that read the history of labels."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, select

from genretag.shared.catalog.database import Catalog
from genretag.shared.catalog.label_events import read_events
from genretag.shared.catalog.schema import changes, deleted_songs, songs
from genretag.shared.errors import GenretagError, UnknownSongError
from genretag.shared.labels import Labels, find_winning_event, resolve_labels

MAX_CHANGE_NUMBER = 2**62


class ChangeRecord(NamedTuple):
    """A stored change. The field names are keys of `history --json`."""

    change: int
    created_at: float
    kind: str
    subject: str | None
    author: str | None
    event_count: int
    undoes: int | None
    undone_by: int | None


class EventRecord(NamedTuple):
    """A song's event, with its change. The field names are keys of `history ID --json`."""

    label_revision: int
    change: int
    created_at: float
    kind: str
    subject: str | None
    author: str | None
    origin: str
    genres: Labels | None
    """As entered. None for a withdrawal or an undo."""
    reverts: int | None
    labels: Labels
    """The song's labels after the event."""


def list_changes(catalog: Catalog, limit: int) -> list[ChangeRecord]:
    """Return the last `limit` changes, newest first."""
    return _read_changes(catalog, changes.c.event_count > 0, limit)


def get_change(catalog: Catalog, number: int) -> ChangeRecord:
    """Return the change `number`. Raise `GenretagError` if there is none."""
    is_requested = (changes.c.number == min(number, MAX_CHANGE_NUMBER)) & (
        changes.c.event_count > 0
    )
    if not (records := _read_changes(catalog, is_requested, 1)):
        raise GenretagError(f"There is no change {number}. `genretag history` lists them.")
    return records[0]


def read_song_history(catalog: Catalog, id: str) -> list[EventRecord]:
    """Return the events of the song `id`, newest first. The song may be soft-deleted."""
    for table in (songs, deleted_songs):
        query = select(table.c.number).where(table.c.id == id).order_by(table.c.number.desc())
        if number := catalog.fetch_scalar(query.limit(1)):
            break
    else:
        raise UnknownSongError(f"The catalog has no song {id!r}.")
    events = read_events(catalog, [number]).get(number, [])
    is_requested = catalog.dialect.build_in_clause(changes.c.number, [e.change for e in events])
    changes_by_number = {
        r.number: r for r in catalog.fetch_rows(select(changes).where(is_requested))
    }
    return [
        EventRecord(
            label_revision=event.revision,
            change=event.change,
            created_at=(change := changes_by_number[event.change]).created_at,
            kind=change.kind,
            subject=change.subject,
            author=change.author,
            origin=event.origin,
            genres=event.labels,
            reverts=event.reverts,
            labels=resolve_labels(events[: event.revision]),
        )
        for event in reversed(events)
    ]


def read_label_origins(catalog: Catalog, numbers: Sequence[int]) -> dict[int, str]:
    """Return the origin of the labels of each of the songs `numbers` that has a label event."""
    winners = {n: find_winning_event(events) for n, events in read_events(catalog, numbers).items()}
    return {number: winner.origin for number, winner in winners.items() if winner}


def _read_changes(
    catalog: Catalog, condition: ColumnElement[bool], limit: int
) -> list[ChangeRecord]:
    undos = catalog.fetch_rows(
        select(changes.c.number, changes.c.undoes)
        .where(changes.c.undoes.is_not(None))
        .order_by(changes.c.number.desc())
    )
    undone_by: dict[int, int] = {}
    for undo in undos:
        if undo.number not in undone_by:
            undone_by.setdefault(undo.undoes, undo.number)
    query = select(changes).where(condition).order_by(changes.c.number.desc()).limit(limit)
    return [
        ChangeRecord(
            change=row.number,
            created_at=row.created_at,
            kind=row.kind,
            subject=row.subject,
            author=row.author,
            event_count=row.event_count,
            undoes=row.undoes,
            undone_by=undone_by.get(row.number),
        )
        for row in catalog.fetch_rows(query)
    ]
