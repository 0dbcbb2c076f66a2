"""Adds, updates and restores one batch of songs, in one transaction. Internal to the catalog."""

from collections.abc import Sequence, Set
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlalchemy import select, update

from genretag.shared.artists import PLACEHOLDER_KEYS
from genretag.shared.catalog.deletion import unarchive_results
from genretag.shared.catalog.embeddings import delete_embeddings
from genretag.shared.catalog.filters import SCORED_STATUSES
from genretag.shared.catalog.import_options import ImportCounts, ImportOptions
from genretag.shared.catalog.jobs import create_jobs, restart_jobs
from genretag.shared.catalog.json_columns import decode_list
from genretag.shared.catalog.label_events import LabelWriter
from genretag.shared.catalog.label_import import LabelImportResult, import_labels
from genretag.shared.catalog.schema import results, songs
from genretag.shared.catalog.search_terms import build_search_terms
from genretag.shared.catalog.song_identity import has_same_content
from genretag.shared.catalog.song_matching import Matches, Pairs, match_songs
from genretag.shared.catalog.song_merge import SongRow, merge_song
from genretag.shared.catalog.songs import store_song_count
from genretag.shared.catalog.synced_rows import SyncedRow, replace_synced_rows
from genretag.shared.catalog.write_back_log import carry_over_entries
from genretag.shared.labels import Labels
from genretag.shared.song import Song


class Relabelling(NamedTuple):
    """A change of an existing song's labels."""

    id: str
    old_labels: Labels
    new_labels: Labels


@dataclass
class BatchResult:
    """The effect of one batch."""

    counts: ImportCounts = field(default_factory=ImportCounts)
    labels: LabelImportResult = field(default_factory=LabelImportResult)
    foreign_ids: list[str] = field(default_factory=list)
    """Skipped, because another connected source has them."""
    relabellings: list[Relabelling] = field(default_factory=list)
    updated_numbers: set[int] = field(default_factory=set)
    """The updated songs among `labels.guard.agreeing`."""


def import_batch(
    batch: Sequence[Song], options: ImportOptions, file_changes: Set[int], writer: LabelWriter
) -> BatchResult:
    """Store `batch`, whose ids are distinct."""
    source_number = options.source.number if options.source else None
    matches = match_songs(writer, batch, source_number)
    result = BatchResult(foreign_ids=matches.foreign_ids)
    if matches.restored:
        unarchive_results(writer, [row.number for _, row in matches.restored])
        new_ids = {row.id: song.id for song, row in matches.restored}
        carry_over_entries(writer.catalog, writer.connection, new_ids)

    live_pairs = [*matches.existing, *matches.restored, *matches.added]
    all_pairs = [*live_pairs, *matches.still_deleted]
    writer.load_events([row.number for _, row in all_pairs if row.label_revision])
    result.labels = import_labels(writer, all_pairs, options, file_changes)
    writer.invalidate_labels(row.number for _, row in matches.restored)
    label_columns = writer.recompute_labels(
        {row.number: row.labels for _, row in live_pairs if writer.is_outdated(row.number)}
    )

    new_rows = {
        row.number: merge_song(song, row, source_number, label_columns.get(row.number))
        for song, row in live_pairs
    }
    updated = [(song, row) for song, row in matches.existing if new_rows[row.number] != row]
    _store_rows(writer, matches, updated, new_rows)
    synced = [
        SyncedRow(row.number, song.row_digest, new_rows[row.number].label_revision)
        for song, row in live_pairs
        if song.row_digest
        and row.number not in result.labels.unapplied_numbers
        and _is_fully_read(writer, song, row.number, options)
    ]
    outdated_numbers = [row.number for _, row in updated if row.source]
    replace_synced_rows(writer.catalog, writer.connection, outdated_numbers, synced)
    _invalidate_results(writer, updated, matches.restored, new_rows)
    _retag_ungrouped_songs(writer, [*updated, *matches.restored], new_rows)
    _mark_changed_artists(writer, matches, updated, new_rows)

    moved_count = sum(song.id != row.id for song, row in matches.restored)
    result.counts = ImportCounts(
        added=len(matches.restored) + len(matches.added) - moved_count,
        updated=len(updated) + moved_count,
        unchanged=len(matches.existing) - len(updated) + len(matches.still_deleted),
        moved=moved_count,
    )
    if result.labels.guard.agreeing:
        result.updated_numbers = {
            row.number for _, row in (*updated, *matches.restored, *matches.added)
        }
        result.updated_numbers &= {proposal.number for proposal in result.labels.guard.agreeing}
    result.relabellings = [
        Relabelling(song.id, decode_list(row.labels), decode_list(new_rows[row.number].labels))
        for song, row in updated
        if new_rows[row.number].labels != row.labels
    ]
    return result


def _store_rows(
    writer: LabelWriter, matches: Matches, updated: Pairs, new_rows: dict[int, SongRow]
) -> None:
    """Write the new and changed rows with their search terms, and create jobs for added songs."""
    dialect, connection = writer.catalog.dialect, writer.connection
    inserted = [*matches.restored, *matches.added]
    dialect.upsert_rows(connection, songs, [new_rows[r.number] for _, r in (*updated, *inserted)])
    writer.changed_ids += (song.id for song, _ in (*updated, *inserted))
    renamed = [(s, r) for s, r in updated if new_rows[r.number].search_fields != r.search_fields]
    terms_by_song = {
        row.number: build_search_terms(*new_rows[row.number].search_fields)
        for _, row in (*renamed, *inserted)
    }
    dialect.text_index.store_terms(connection, terms_by_song)
    if inserted:
        writer.song_count += len(inserted)
        store_song_count(connection, writer.song_count)
    if matches.added:
        first_number, last_number = matches.added[0][1].number, matches.added[-1][1].number
        create_jobs(writer.catalog, connection, first_number, last_number)


def _mark_changed_artists(
    writer: LabelWriter, matches: Matches, updated: Pairs, new_rows: dict[int, SongRow]
) -> None:
    """Record the artists whose context must be recomputed."""
    for _, row in (*updated, *matches.restored):
        new_row = new_rows[row.number]
        if row.context_inputs != new_row.context_inputs:
            writer.changed_artists |= {row.artist_key, new_row.artist_key}
    inserted_rows = (new_rows[row.number] for _, row in (*matches.added, *matches.restored))
    writer.changed_artists.update(row.artist_key for row in inserted_rows)


def _is_fully_read(writer: LabelWriter, song: Song, number: int, options: ImportOptions) -> bool:
    """An unread write-back cell has the digest of an empty one, which would withdraw its label."""
    assert options.source
    origin, is_unread = options.source.target_origin, song.write_back_cell is None
    has_cell_event = is_unread and any(e.origin == origin for e in writer.get_events(number))
    return not (has_cell_event or song.exported_row)


def _retag_ungrouped_songs(writer: LabelWriter, pairs: Pairs, new_rows: dict[int, SongRow]) -> None:
    """Create a job for each song that has context and loses its artist, and so its group."""
    numbers = [
        row.number
        for _, row in pairs
        if row.artist_key != (key := new_rows[row.number].artist_key)
        and (key or "") in PLACEHOLDER_KEYS
    ]
    if numbers:
        is_ungrouped = writer.catalog.dialect.build_in_clause(results.c.song, numbers)
        statement = update(results).where(is_ungrouped, results.c.context.is_not(None))
        statement = statement.values(status="pending").returning(results.c.song)
        restart_jobs(writer.catalog, writer.connection, writer.connection.scalars(statement).all())


def _invalidate_results(
    writer: LabelWriter, updated: Pairs, restored: Pairs, new_rows: dict[int, SongRow]
) -> None:
    """Create a job for each song that has no result for its model inputs. A move needs none."""
    catalog, connection = writer.catalog, writer.connection
    changed = [(s, r) for s, r in updated if new_rows[r.number].model_inputs != r.model_inputs]
    if not (pairs := [*changed, *restored]):
        return
    numbers = [row.number for _, row in pairs]
    query = select(results.c.song).where(catalog.dialect.build_in_clause(results.c.song, numbers))
    scored_numbers = {*connection.scalars(query.where(results.c.status.in_(SCORED_STATUSES)))}
    restored_numbers = {row.number for _, row in restored}
    outdated_numbers, new_audio_numbers = [], []
    for song, row in pairs:
        new_row = new_rows[row.number]
        is_moved = row.number in restored_numbers or new_row.audio_key != row.audio_key
        if is_moved and has_same_content(song, row):
            row = row._replace(audio_fingerprint=new_row.audio_fingerprint)
        if row.number not in scored_numbers or new_row.model_inputs != row.model_inputs:
            outdated_numbers.append(row.number)
        if new_row.audio_fingerprint != row.audio_fingerprint:
            new_audio_numbers.append(row.number)
    if outdated_numbers:
        restart_jobs(catalog, connection, outdated_numbers)  # first, to fence off running claims
        delete_embeddings(catalog.dialect, connection, new_audio_numbers)
        is_outdated = catalog.dialect.build_in_clause(results.c.song, outdated_numbers)
        connection.execute(update(results).where(is_outdated).values(status="pending"))
