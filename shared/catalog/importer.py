"""Adds and updates songs and their labels, and creates a job for each changed model input."""

import functools
from collections.abc import Iterable, Mapping, Sequence, Set
from concurrent.futures import ThreadPoolExecutor
from itertools import batched

from sqlalchemy import func, select

from genretag.shared.batching import count_song_characters, split_into_batches
from genretag.shared.catalog.database import Catalog
from genretag.shared.catalog.import_options import ImportCounts, ImportOptions, SkipCause
from genretag.shared.catalog.label_events import ChangeKind, LabelWriter, run_label_transaction
from genretag.shared.catalog.label_import import build_log_entry
from genretag.shared.catalog.label_rules import Proposal
from genretag.shared.catalog.prediction_guard import PredictionGuard
from genretag.shared.catalog.schema import changes, songs
from genretag.shared.catalog.song_batch import import_batch
from genretag.shared.catalog.write_back_log import save_log_entries
from genretag.shared.readers.file_signatures import attach_signatures
from genretag.shared.song import Song

IMPORT_BATCH_SIZE = 10_000
CONTENT_HASH_LENGTH = 32


def find_unchanged_files(
    catalog: Catalog, source_number: int | None, scans: Mapping[str, str]
) -> set[str]:
    """Return the ids whose file fingerprint in `scans` equals that of their last import.

    With `source_number`, consider only the songs of that source whose content has been hashed.
    """
    query = select(songs.c.id, songs.c.scan)
    query = query.where(catalog.dialect.build_in_clause(songs.c.id, [*scans]))
    if source_number:
        is_hashed = func.length(songs.c.content_hash) == CONTENT_HASH_LENGTH
        query = query.where(songs.c.source == source_number, is_hashed)
    return {id for id, scan in catalog.fetch_rows(query) if scan and scan.startswith(scans[id])}


def import_songs(
    catalog: Catalog,
    new_songs: Iterable[Song],
    root_map: Mapping[str, str] | None = None,
    options: ImportOptions | None = None,
) -> ImportCounts:
    """Add or update `new_songs`. Each batch is committed, so an interruption keeps earlier ones.

    `root_map` maps stored audio roots to their locations on this host. The songs of a connected
    source must already have their signatures.
    """
    options = options or ImportOptions()
    importer = _Importer(catalog, options)
    with ThreadPoolExecutor(1) as executor:  # writes one batch while the next is read
        pending_write = executor.submit(lambda: None)
        for records in split_into_batches(new_songs, IMPORT_BATCH_SIZE, count_song_characters):
            batch = list({song.id: song for song in records}.values())
            if not options.source:
                attach_signatures(batch, root_map or {})
            pending_write.result()
            pending_write = executor.submit(importer.write_batch, batch)
        pending_write.result()
    return importer.finish_import()


class _Importer:
    def __init__(self, catalog: Catalog, options: ImportOptions) -> None:
        self._catalog, self._options = catalog, options
        self._counts, self._guard = ImportCounts(), PredictionGuard()
        self._updated_numbers: set[int] = set()
        self._file_changes: Set[int] = frozenset()
        self._run_transaction = functools.partial(
            run_label_transaction, catalog, options.change, commit=not options.dry_run
        )
        if options.change.kind == ChangeKind.IMPORT:
            query = select(changes.c.number).where(changes.c.subject == options.change.subject)
            self._file_changes = frozenset(catalog.fetch_column(query))
            if not self._file_changes:  # a later import must know of it even if it labels no song
                self._run_transaction(LabelWriter.record_change)

    def write_batch(self, batch: list[Song]) -> None:
        to_merge = [song for song in batch if not song.is_unchanged]
        self._counts.unchanged += len(batch) - len(to_merge)
        # A merge reads the stored rows, which can be far larger than the imported ones.
        query = select(songs.c.id, func.length(songs.c.lyrics)).where(
            self._catalog.dialect.build_in_clause(songs.c.id, [song.id for song in to_merge]),
            songs.c.lyrics.is_not(None),
        )
        stored_lengths = self._catalog.fetch_mapping(query)
        for page in split_into_batches(to_merge, len(batch), lambda s: stored_lengths.get(s.id, 0)):
            self._merge_songs(page)

    def _merge_songs(self, batch: list[Song]) -> None:
        options, counts = self._options, self._counts
        result = self._run_transaction(
            functools.partial(import_batch, batch, options, self._file_changes)
        )
        counts.added += result.counts.added
        counts.updated += result.counts.updated
        counts.moved += result.counts.moved
        counts.unchanged += result.counts.unchanged
        counts.skipped_labels += result.labels.skipped
        self._guard.merge(result.labels.guard)
        self._updated_numbers |= result.updated_numbers
        for id in result.foreign_ids:
            options.on_error(f"another source has the id {id!r}")
        for message in result.labels.errors:
            options.on_error(message)
        for relabelling in result.relabellings if options.on_relabel else ():
            assert options.on_relabel
            options.on_relabel(*relabelling)

    def finish_import(self) -> ImportCounts:
        """Apply the labels that equal the prediction, unless there are too many of them."""
        options, proposals = self._options, self._guard.agreeing
        if options.read_accuracy and self._guard.is_suspect(options.read_accuracy):
            self._counts.skipped_labels[SkipCause.SUSPECT] = len(proposals)
            # Logged, so that they are still recognized once a retag has changed the predictions.
            for page in batched(proposals if options.source else (), IMPORT_BATCH_SIZE):
                save_log_entries(self._catalog, [build_log_entry(p, suspected=True) for p in page])
            return self._counts
        for page in batched(proposals, IMPORT_BATCH_SIZE):
            for proposal in self._run_transaction(functools.partial(_apply_proposals, page)):
                if proposal.number not in self._updated_numbers:
                    self._counts.updated += 1
                    self._counts.unchanged -= 1
                if options.on_relabel:
                    options.on_relabel(proposal.id, (), proposal.labels)
        return self._counts


def _apply_proposals(proposals: Sequence[Proposal], writer: LabelWriter) -> list[Proposal]:
    """Apply and return those of `proposals` whose song has not been labelled or removed since."""
    numbers = [proposal.number for proposal in proposals]
    query = select(songs.c.number).where(songs.c.labels.is_(None))
    query = query.where(writer.catalog.dialect.build_in_clause(songs.c.number, numbers))
    unlabelled_numbers = {*writer.connection.scalars(query)}
    writer.load_events([*unlabelled_numbers])
    applied = [proposal for proposal in proposals if proposal.number in unlabelled_numbers]
    for proposal in applied:
        writer.append_event(proposal.number, proposal.origin, proposal.labels)
    return applied
