"""Reads songs from an external table or query, with their write-back cells."""

import hashlib
import json
import pickle
from dataclasses import replace
from importlib.metadata import version
from itertools import compress
from typing import Any

from genretag.shared.catalog.import_options import SourceContext
from genretag.shared.catalog.synced_rows import UnchangedRowFinder
from genretag.shared.hashing import compute_digest
from genretag.shared.location import is_absolute_path, normalize_path
from genretag.shared.readers.records import RecordError, SongRecords
from genretag.shared.readers.song_columns import SongColumnMapping, normalize_id
from genretag.shared.readers.tables.cells import format_cell
from genretag.shared.song import Song
from genretag.worker.connectors.config import ConnectedSource, WriteBackTarget
from genretag.worker.connectors.external_database import ExternalDatabase, RowKey
from genretag.worker.connectors.lease import SourceLease
from genretag.worker.connectors.spool import spool_items

ROW_BATCH_SIZE = 5000

_EMPTY_ID_ERROR = RecordError("the id is empty", is_not_a_song=True)
_RELATIVE_PATH_ERROR = RecordError("the audio path is relative; add the source with --audio-root")


def build_source_context(
    source: ConnectedSource, database: ExternalDatabase | None, target: WriteBackTarget | None
) -> SourceContext:
    """Describe `source`, which writes back to `target`. Without `database`, it reads files."""
    definition = source.definition
    context = SourceContext(number=source.number, name=source.name, synced_at=source.synced_at)
    if not database:
        return context
    genres_column = definition.columns.get("genres")
    columns: set[str] = set()  # stays empty for a view or query, which can rename them
    if definition.table and not database.find_table(definition.table).is_view:
        columns = {*database.describe_table(definition.table).columns}
        columns.update([target.column] if target else ())
    context = replace(
        context,
        genres_column=genres_column,
        non_genres_columns=columns - {genres_column},
    )
    if not target:
        return context
    return replace(
        context,
        target_column=target.column,
        non_target_columns=database.describe_table(target.table).columns.keys() - {target.column},
        target_is_genres_column=(target.table, target.column) == (definition.table, genres_column),
        has_written_back=source.written_at is not None,
    )


def read_table_songs(
    database: ExternalDatabase, lease: SourceLease, find_unchanged: UnchangedRowFinder
) -> SongRecords:
    """Yield a song or an error for each row of the leased source, with the row's location.

    The song of a row that `find_unchanged` selects has only an id: see `Song.is_unchanged`.
    """
    source_name, definition = lease.source.name, lease.source.definition
    fields, target = list(definition.columns), definition.target
    parse_row = SongColumnMapping(definition.audio_root or "").build_row_parser(fields)
    salt = compute_digest(repr((version("genretag"), definition.columns, definition.audio_root)))
    key_index, row_number = fields.index("id"), 0

    def parse_record(row: tuple[Any, ...], key: RowKey) -> Song | RecordError:
        if not isinstance(record := parse_row(row), Song):
            return record
        audio = format_cell(dict(zip(fields, row, strict=True)).get("audio"))
        if not definition.audio_root and is_relative_path(audio):
            return _RELATIVE_PATH_ERROR
        record.row_key = json.dumps(key)
        return record

    for page in spool_items(database.iter_row_pages(definition, ROW_BATCH_SIZE)):
        ids = [normalize_id(row[key_index]) for row in page]
        keys = [key if isinstance(key := row[key_index], int) else str(key) for row in page]
        lease.renew()
        values = database.read_values(target, [*compress(keys, ids)]) if target else {}
        cells = [format_cell(values[key]) if key in values else None for key in map(str, keys)]
        digests = [
            _hash_row((salt, row, cell or "")) for row, cell in zip(page, cells, strict=True)
        ]
        # Only the first row with an id is imported.
        unchanged_ids = find_unchanged(dict(zip(reversed(ids), reversed(digests), strict=True)))
        for row, id, key, cell, digest in zip(page, ids, keys, cells, digests, strict=True):
            row_number += 1
            record: Song | RecordError
            if id in unchanged_ids:
                record = Song(id, given=frozenset(), is_unchanged=True)
            elif isinstance(record := parse_record(row, key) if id else _EMPTY_ID_ERROR, Song):
                record.write_back_cell, record.row_digest = cell, digest
            yield f"{source_name}, row {row_number} (id {row[key_index]!s:.80})", record


def _hash_row(values: tuple[Any, ...]) -> str:
    return hashlib.sha256(pickle.dumps(values)).hexdigest()[:32]


def is_relative_path(path: str) -> bool:
    """Return whether `path` is non-empty, and neither absolute nor a URL."""
    return bool(path) and "://" not in path and not is_absolute_path(normalize_path(path))
