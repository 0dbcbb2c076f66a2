"""Editors' operations on labels: corrections, undo, and replacing the genre list."""

import functools
from collections.abc import Mapping, Sequence
from itertools import batched

from sqlalchemy import select

from genretag.shared.catalog.database import Catalog
from genretag.shared.catalog.filters import IS_LABELLED
from genretag.shared.catalog.genres import recount_songs, store_listed_genres
from genretag.shared.catalog.history import get_change
from genretag.shared.catalog.json_columns import decode_list
from genretag.shared.catalog.label_events import (
    Change,
    ChangeKind,
    LabelWriter,
    run_label_transaction,
)
from genretag.shared.catalog.pagination import WRITE_PAGE_SIZE, iter_page_conditions
from genretag.shared.catalog.schema import Condition, label_events, songs
from genretag.shared.errors import GenretagError, LabelRevisionError, UnknownSongError
from genretag.shared.labels import CORRECTION_ORIGIN, Labels, find_winning_event, list_active_events
from genretag.shared.taxonomy import Genre


def correct_labels(
    catalog: Catalog,
    numbers: Sequence[int],
    labels: Sequence[str],
    change: Change,
    *,
    expected_revisions: Mapping[str, int] | None = None,
) -> int:
    """Store `labels` as the correction of the songs `numbers`; return how many labels changed.

    Empty `labels` withdraw the correction. If a song's `label_revision` differs from the one that
    `expected_revisions` has for its id, raise `LabelRevisionError`.
    """
    correct_page = functools.partial(_correct_page, tuple(labels), expected_revisions or {})
    return sum(
        run_label_transaction(catalog, change, functools.partial(correct_page, page))
        for page in batched(numbers, WRITE_PAGE_SIZE)
    )


def undo_change(catalog: Catalog, number: int, author: str | None) -> tuple[Change, int]:
    """Revert the events of the change `number`. Return the undo, and how many labels changed.

    Later changes keep their effect. An interrupted undo is completed by calling this again.
    """
    if get_change(catalog, number).kind == ChangeKind.MIGRATION:
        raise GenretagError(f"Change {number} is the schema migration, which cannot be undone.")
    undo = Change(ChangeKind.UNDO, f"change {number}", author, undoes=number)
    is_in_change = label_events.c.change == number
    changed_count = sum(
        run_label_transaction(catalog, undo, functools.partial(_revert_page, number, page))
        for page in iter_page_conditions(catalog, label_events.c.song, is_in_change)
    )
    if undo.number is None:
        raise GenretagError(f"Change {number} is already undone, or its songs were removed.")
    return undo, changed_count


def replace_taxonomy(
    catalog: Catalog, listed_genres: Mapping[str, Genre], *, closed: bool = False
) -> int:
    """Replace the listed genres, recompute all labels, and return how many songs changed.

    If `closed` is set, new labels must be in `listed_genres`.
    """

    def replace_genres(writer: LabelWriter) -> None:
        store_listed_genres(catalog, writer.connection, listed_genres, closed=closed)

    run_label_transaction(catalog, None, replace_genres)
    changed_count = sum(
        run_label_transaction(catalog, None, functools.partial(_recompute_page, page))
        for page in iter_page_conditions(catalog, songs.c.number)
    )
    run_label_transaction(catalog, None, lambda writer: recount_songs(writer.connection))
    return changed_count


def _correct_page(
    labels: Labels,
    expected_revisions: Mapping[str, int],
    numbers: Sequence[int],
    writer: LabelWriter,
) -> int:
    if error := writer.taxonomy.get_validation_error(labels):
        raise GenretagError(f"{error}.")
    is_requested = writer.catalog.dialect.build_in_clause(songs.c.number, numbers)
    query = select(*songs.c["number", "id", "labels", "label_revision"]).where(is_requested)
    if not (rows := writer.connection.execute(query).all()):
        raise UnknownSongError("The songs were removed from the catalog.")
    writer.load_events([row.number for row in rows if row.label_revision])
    for row in rows:
        if expected_revisions.get(row.id, row.label_revision) != row.label_revision:
            raise LabelRevisionError(decode_list(row.labels), row.label_revision)
        events = writer.get_events(row.number)
        if labels:
            winner = find_winning_event(events)
            if not winner or (winner.origin, winner.labels) != (CORRECTION_ORIGIN, labels):
                writer.append_event(row.number, CORRECTION_ORIGIN, labels)
            continue
        values = [e.labels for e in list_active_events(events) if e.origin == CORRECTION_ORIGIN]
        if values and values[-1] is not None:
            writer.append_event(row.number, CORRECTION_ORIGIN, None)
    return writer.store_labels()


def _revert_page(change_number: int, page: Condition, writer: LabelWriter) -> int:
    query = select(label_events.c.song).where(label_events.c.change == change_number, page)
    numbers = writer.connection.scalars(query.distinct()).all()
    writer.load_events(numbers)
    for number in numbers:
        reverted_revisions = set()
        for event in reversed(list(writer.get_events(number))):
            if event.revision in reverted_revisions:
                continue
            reverted_revisions.add(event.reverts)
            if event.change == change_number:
                writer.append_event(number, event.origin, None, reverts=event.revision)
    return writer.store_labels()


def _recompute_page(page: Condition, writer: LabelWriter) -> int:
    numbers = writer.connection.scalars(select(songs.c.number).where(page, IS_LABELLED)).all()
    writer.load_events(numbers)
    writer.invalidate_labels(numbers)
    writer.counts_songs = False
    return writer.store_labels()
