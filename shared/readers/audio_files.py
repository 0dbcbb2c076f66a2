"""Builds songs from listed files, using their embedded metadata and sidecar lyrics files."""

import functools
from collections.abc import Callable, Container, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from itertools import batched

from genretag.shared.errors import SongError
from genretag.shared.hashing import compute_digest
from genretag.shared.location import Audio, split_s3_url
from genretag.shared.readers.audio_metadata import AudioMetadata, read_audio_metadata
from genretag.shared.readers.encoding import AmbiguousEncodingError, decode_text
from genretag.shared.readers.records import RecordError, SongRecords
from genretag.shared.readers.sidecars import ListedSong
from genretag.shared.song import MAX_LYRICS_CHARACTERS, Song

MAX_LYRICS_BYTES = 4 * MAX_LYRICS_CHARACTERS
READER_VERSION = 2
"""Increment it when the same files yield other fields, so that a rescan reads them again."""
LISTING_BATCH_SIZE = 1000
MAX_CONCURRENT_REQUESTS = 16

UnchangedLookup = Callable[[Mapping[str, str]], Container[str]]
"""Given each song's `file_signature` by id, returns the ids whose files need not be read."""


def read_listed_files(
    listing: Iterator[ListedSong | tuple[str, RecordError]],
    *,
    trust_tags: bool,
    find_unchanged: UnchangedLookup,
    encoding: str | None = None,
) -> SongRecords:
    """Yield a record for each entry of `listing`. Files in S3 are read concurrently.

    A song that `find_unchanged` reports is not opened, and is yielded with no `given` fields.
    `encoding` is that of the tags and lyrics files that are not Unicode.
    """
    read_song = functools.partial(_read_song, trust_tags=trust_tags, encoding=encoding)
    executor = ThreadPoolExecutor(MAX_CONCURRENT_REQUESTS)
    try:
        for batch in batched(listing, LISTING_BATCH_SIZE):
            yield from (entry for entry in batch if not isinstance(entry, ListedSong))
            entries = [
                (entry, entry.id, _compute_song_signature(entry, trust_tags, encoding))
                for entry in batch
                if isinstance(entry, ListedSong)
            ]
            unchanged_ids = find_unchanged({id: signature for _, id, signature in entries})
            changed = {
                entry: signature for entry, id, signature in entries if id not in unchanged_ids
            }
            has_remote_files = any(entry.file.is_remote for entry in changed)
            songs = (executor.map if has_remote_files else map)(
                read_song, changed, changed.values()
            )
            for entry, id, _ in entries:
                if id in unchanged_ids:
                    yield entry.file.location, Song(id, given=frozenset(), is_unchanged=True)
                else:
                    yield entry.file.location, next(songs)
    finally:
        executor.shutdown(cancel_futures=True)


def _compute_song_signature(entry: ListedSong, trust_tags: bool, encoding: str | None) -> str:
    """Hash the signatures of the song's files and the options. The catalog stores the result."""
    signatures = [file and file.signature for file in entry]
    return compute_digest(f"{signatures} {trust_tags} {encoding} {READER_VERSION}")


def _read_song(
    entry: ListedSong, signature: str, *, trust_tags: bool, encoding: str | None
) -> Song | RecordError:
    metadata = AudioMetadata()
    try:
        if entry.audio and entry.audio.signature:
            metadata = read_audio_metadata(entry.audio, encoding=encoding)
    except AmbiguousEncodingError as error:
        return RecordError(f"cannot read the tags: {error}")
    except SongError:
        # Tagging reports the error. A fix such as chmod leaves the signature unchanged, so store
        # none, and the next scan reads the file again.
        signature = ""
    if entry.lyrics:
        try:
            data = _read_lyrics_bytes(entry.lyrics)
        except OSError as error:
            return RecordError(f"cannot read the lyrics file: {error.strerror}")
        if len(data) > MAX_LYRICS_BYTES:
            return RecordError(f"the lyrics file exceeds {MAX_LYRICS_BYTES:,} bytes")
        try:
            text = decode_text(data, encoding=encoding).replace("\0", "").replace("\r\n", "\n")
        except AmbiguousEncodingError as error:
            return RecordError(f"cannot read the lyrics file: {error}")
        metadata = metadata._replace(lyrics=text.strip() or metadata.lyrics)
    fields = {"audio": entry.audio, **metadata._asdict()}
    del fields["is_compilation"]
    fields = {
        name: value for name, value in fields.items() if value and (trust_tags or name != "labels")
    }
    return Song(
        entry.id, **fields, given=frozenset(fields or ["lyrics"]), file_signature=signature or None
    )


def _read_lyrics_bytes(file: Audio) -> bytes:
    """Read up to one byte beyond `MAX_LYRICS_BYTES`, so that an oversized file is detectable."""
    if file.is_remote:
        from genretag.shared import s3  # boto3 is slow to import

        return s3.read_object(*split_s3_url(file.location), MAX_LYRICS_BYTES + 1) or b""
    with open(file.location, "rb") as stream:
        return stream.read(MAX_LYRICS_BYTES + 1)
