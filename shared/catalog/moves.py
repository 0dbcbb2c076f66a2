"""Compares a connected source's songs with the stored ones, to find moved and missing files."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import batched

from sqlalchemy import func, select

from genretag.shared.catalog.database import Catalog
from genretag.shared.catalog.deletion import soft_delete_songs
from genretag.shared.catalog.importer import CONTENT_HASH_LENGTH, IMPORT_BATCH_SIZE
from genretag.shared.catalog.pagination import iter_page_conditions
from genretag.shared.catalog.schema import songs
from genretag.shared.catalog.song_identity import has_same_content
from genretag.shared.catalog.song_merge import SongRow
from genretag.shared.readers.file_signatures import attach_signatures, compute_content_hash
from genretag.shared.song import Song

_IDENTITY_COLUMNS = "number", "id", "audio_root", "audio_key", "audio_fingerprint"


class MoveDetector:
    """Sees every song of a source before any is imported.

    A moved song is soft-deleted under its old id; the import then restores it by its content.
    """

    def __init__(
        self, catalog: Catalog, source_number: int, root_map: Mapping[str, str], *, recheck_s3: bool
    ) -> None:
        """Without `recheck_s3`, no ETag is requested for S3 audio whose location is unchanged."""
        self._catalog, self._source_number = catalog, source_number
        self._root_map, self._recheck_s3 = root_map, recheck_s3
        query = select(songs.c.number).where(songs.c.source == source_number).limit(1)
        self._has_songs = bool(catalog.fetch_scalar(query))
        self._arrived_hashes: set[str] = set()
        """Content that is under an id that did not have it."""
        self._overwritten: list[tuple[int, str, str]] = []
        """The number, old hash and new hash of each song whose id has other content."""
        self.stored_count = 0
        """How many songs the source had, once `find_missing_songs` has run."""

    def inspect_songs(self, batch: Sequence[Song]) -> None:
        """Set the signature of each song in `batch`, and the content hash of each changed one."""
        batch = [song for song in batch if song.audio or song.file_signature]
        query = select(*songs.c[_IDENTITY_COLUMNS], songs.c.content_hash, songs.c.source)
        query = query.where(
            self._catalog.dialect.build_in_clause(songs.c.id, [s.id for s in batch])
        )
        rows = (
            {r.id: SongRow(**r._mapping) for r in self._catalog.fetch_rows(query)} if batch else {}
        )

        def is_known_object(song: Song) -> bool:
            row, audio = rows.get(song.id), song.audio
            return bool(row and audio and audio.is_remote and row.has_audio_location(audio))

        attach_signatures(
            [song for song in batch if self._recheck_s3 or not is_known_object(song)],
            self._root_map,
        )
        for song in batch:
            row = rows.get(song.id)
            is_hashed = row and len(row.content_hash or "") == CONTENT_HASH_LENGTH
            if row and is_hashed and song.audio and row.has_audio_version(song.audio):
                continue
            song.content_hash = compute_content_hash(song, self._root_map)
            if not (song.content_hash and self._has_songs) or (row and has_same_content(song, row)):
                continue
            self._arrived_hashes.update(filter(None, (song.content_hash, song.file_signature)))
            if row and row.content_hash and row.source == self._source_number:
                self._overwritten.append((row.number, row.content_hash, song.content_hash))

    def find_missing_songs(
        self, filter_absent: Callable[[Sequence[str]], list[str]], unchanged_count: int
    ) -> dict[int, str | None]:
        """Return the content hash, by number, of each stored song whose id the source lacks.

        `unchanged_count` stored songs are known to be in the source.
        """
        query = select(func.count()).where(songs.c.source == self._source_number)
        self.stored_count = self._catalog.fetch_scalar(query)
        missing: dict[int, str | None] = {}
        if self.stored_count != unchanged_count:
            for rows in self._iter_stored_pages():
                missing |= dict(rows[id] for id in filter_absent([*rows]))
        return missing

    def archive_moved_songs(self, missing: dict[int, str | None]) -> list[int]:
        """Soft-delete moved songs, and those that they replaced. Return the rest of `missing`."""
        departed = missing | {number: old_hash for number, old_hash, _ in self._overwritten}
        moved = {n: old for n, old in departed.items() if old in self._arrived_hashes}
        moved_hashes = {*moved.values()}
        replaced = [number for number, _, new_hash in self._overwritten if new_hash in moved_hashes]
        for page in batched({*moved, *replaced}, IMPORT_BATCH_SIZE):
            soft_delete_songs(self._catalog, page)
        return [number for number in missing if number not in moved]

    def _iter_stored_pages(self) -> Iterator[dict[str, tuple[int, str | None]]]:
        query = select(songs.c.id, songs.c.number, songs.c.content_hash)
        query = query.where(songs.c.source == self._source_number)
        for page in iter_page_conditions(self._catalog, songs.c.number):
            rows = self._catalog.fetch_rows(query.where(page))
            yield {id: (number, content_hash) for id, number, content_hash in rows}
