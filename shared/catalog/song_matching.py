"""Finds the live or deleted row that each imported song updates. Internal to the catalog."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from sqlalchemy import Table, or_, select

from genretag.shared.catalog.deletion import archive_songs, read_last_song_number
from genretag.shared.catalog.label_events import LabelWriter
from genretag.shared.catalog.schema import Condition, deleted_songs, songs
from genretag.shared.catalog.song_identity import is_replaced, select_deleted_song
from genretag.shared.catalog.song_merge import SongRow
from genretag.shared.song import Song

type Pairs = list[tuple[Song, SongRow]]


@dataclass
class Matches:
    """The imported songs, each with the row that it updates."""

    existing: Pairs = field(default_factory=list)
    restored: Pairs = field(default_factory=list)
    added: Pairs = field(default_factory=list)
    still_deleted: Pairs = field(default_factory=list)
    """Rows without audio or lyrics, such as those of an export, label a song but restore none."""
    foreign_ids: list[str] = field(default_factory=list)
    """The songs that have no row, because another connected source has their ids."""


def match_songs(writer: LabelWriter, batch: Sequence[Song], source_number: int | None) -> Matches:
    """Pair each song with its row. A song whose id now names another recording is soft-deleted."""
    build_in_clause, matches = writer.catalog.dialect.build_in_clause, Matches()
    is_in_batch = build_in_clause(songs.c.id, [song.id for song in batch])
    rows_by_id = {row.id: row for row in _read_rows(writer, songs, is_in_batch)}
    new_songs, replaced_numbers = [], []
    for song in batch:
        if (row := rows_by_id.get(song.id)) is None:
            new_songs.append(song)
        elif source_number and row.source not in (None, source_number):
            matches.foreign_ids.append(song.id)
        elif row.source in (None, source_number) and is_replaced(song, row):
            new_songs.append(song)
            replaced_numbers.append(row.number)
        else:
            matches.existing.append((song, row))
    if not new_songs:
        return matches

    candidates = _find_deleted_candidates(writer, new_songs)
    if replaced_numbers:
        archive_songs(writer, replaced_numbers)
    last_number, used_numbers = read_last_song_number(writer.connection), set[int]()
    for song in new_songs:
        row = None
        if candidates:
            keys = song.id, song.content_hash, song.file_signature
            rows = (row for key in keys for row in candidates.get(key, ()))
            row = select_deleted_song(song, (r for r in rows if r.number not in used_numbers))
        if row is None:
            last_number += 1
            matches.added.append((song, SongRow(last_number, song.id)))
            continue
        used_numbers.add(row.number)
        pairs = matches.restored if song.audio or song.lyrics else matches.still_deleted
        # Its labels are no longer counted, and its revision may have advanced through an undo.
        pairs.append((song, row._replace(labels=None, label_revision=1, source=None)))
    return matches


def _find_deleted_candidates(
    writer: LabelWriter, new_songs: Sequence[Song]
) -> dict[str | None, list[SongRow]]:
    """Return the soft-deleted songs with the id or the content of any song, indexed by both."""
    if not writer.connection.scalar(select(deleted_songs.c.number).limit(1)):
        return {}
    build_in_clause = writer.catalog.dialect.build_in_clause
    hashes = [
        key
        for song in new_songs
        if song.content_hash
        for key in (song.content_hash, song.file_signature)
        if key
    ]
    is_candidate = or_(
        build_in_clause(deleted_songs.c.id, [song.id for song in new_songs]),
        build_in_clause(deleted_songs.c.content_hash, hashes),
    )
    candidates: dict[str | None, list[SongRow]] = defaultdict(list)
    for row in _read_rows(writer, deleted_songs, is_candidate):
        for key in filter(None, (row.id, row.content_hash)):
            candidates[key].append(row)
    return candidates


def _read_rows(writer: LabelWriter, table: Table, condition: Condition) -> list[SongRow]:
    query = select(*table.c[SongRow._fields]).where(condition)
    return list(map(SongRow._make, writer.connection.execute(query)))
