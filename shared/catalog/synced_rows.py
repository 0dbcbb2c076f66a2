"""Records the rows of connected tables that a sync applied whole, so that the next skips them.

A row is skipped only if its cells, the song's label revision and its audio file are all unchanged,
and nothing else has updated the song.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, delete, select

from genretag.shared.catalog.database import Catalog
from genretag.shared.catalog.schema import songs, synced_rows
from genretag.shared.location import Audio
from genretag.shared.readers.file_signatures import MISSING_SIGNATURE, read_signatures

type UnchangedRowFinder = Callable[[Mapping[str, str]], set[str]]
"""Given each row's digest by id, returns the ids whose rows need not be parsed."""


class SyncedRow(NamedTuple):
    """A row of `synced_rows`."""

    song: int
    digest: str
    label_revision: int


def find_unchanged_rows(
    catalog: Catalog,
    source_number: int,
    root_map: Mapping[str, str],
    digests: Mapping[str, str],
    *,
    recheck_s3: bool,
) -> set[str]:
    """Return the ids whose row in `digests` would change nothing.

    Without `recheck_s3`, no ETag is requested.
    """
    query = select(synced_rows.c.digest, *songs.c["id", "audio_root", "audio_key"])
    query = query.add_columns(songs.c.audio_fingerprint).join_from(
        songs, synced_rows, synced_rows.c.song == songs.c.number
    )
    query = query.where(
        catalog.dialect.build_in_clause(songs.c.id, [*digests]),
        songs.c.source == source_number,
        songs.c.label_revision == synced_rows.c.label_revision,
        songs.c.content_hash.is_not(None) | songs.c.audio_root.is_(None),
    )
    unchanged_ids, unverified = set(), []
    for digest, id, root, key, fingerprint in catalog.fetch_rows(query):
        if digest != digests[id]:
            continue
        audio = Audio(root, key)
        if root and (recheck_s3 or not audio.is_remote):
            unverified.append((id, audio, fingerprint))
        else:
            unchanged_ids.add(id)
    signatures = read_signatures([audio for _, audio, _ in unverified], root_map)
    return unchanged_ids | {
        id
        for (id, audio, fingerprint), signature in zip(unverified, signatures, strict=True)
        if signature != MISSING_SIGNATURE
        and (not signature or Audio(audio.root, audio.key, signature).fingerprint == fingerprint)
    }


def replace_synced_rows(
    catalog: Catalog, connection: Connection, outdated: Sequence[int], rows: Sequence[SyncedRow]
) -> None:
    """Delete the rows of the songs `outdated`, and store `rows`. Internal to the catalog."""
    if numbers := [*{*outdated} - {row.song for row in rows}]:
        is_outdated = catalog.dialect.build_in_clause(synced_rows.c.song, numbers)
        connection.execute(delete(synced_rows).where(is_outdated))
    catalog.dialect.upsert_rows(connection, synced_rows, rows)
