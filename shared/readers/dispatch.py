"""Selects the reader for a source, and validates the songs of every reader."""

import io
import os
from collections.abc import Callable, Container, Iterator
from contextlib import closing, suppress
from itertools import batched, chain
from pathlib import Path

from genretag.shared.errors import GenretagError, SongError
from genretag.shared.location import normalize_path
from genretag.shared.readers import cue_tracks, file_listing, playlists
from genretag.shared.readers.audio_files import UnchangedLookup
from genretag.shared.readers.id_set import IdSet
from genretag.shared.readers.options import DEFAULT_OPTIONS, SourceOptions
from genretag.shared.readers.records import RecordError, SongRecords
from genretag.shared.readers.request import SourceRequest
from genretag.shared.readers.song_columns import SongColumnMapping
from genretag.shared.readers.tables.dispatch import READERS, is_table, read_file, read_table
from genretag.shared.song import Song

VALIDATION_BATCH_SIZE = 250

SOURCE_READERS: dict[str, Callable[[Path, SourceRequest], SongRecords]] = {
    **dict.fromkeys(playlists.PARSERS, playlists.read_playlist),
    ".cue": cue_tracks.read_cue_sheet,
}
"""The readers of source files that are not tables, by suffix."""


def read_source(
    *addresses: str,
    on_error: Callable[[str], None],
    trust_tags: bool = False,
    find_unchanged: UnchangedLookup = lambda _: (),
    options: SourceOptions = DEFAULT_OPTIONS,
    column_usage: dict[str, str | None] | None = None,
) -> Iterator[Song]:
    """Return an iterator over the valid songs of each source in `addresses`, in order.

    Args:
        on_error: Called with a message for each row or file that is skipped.
        trust_tags: Whether the genre tags of audio files become labels.
        find_unchanged: Selects the files that a rescan need not open.
        column_usage: Receives the field that each column of a table supplies, or None.
    """
    sources = [
        open_source(
            address,
            trust_tags=trust_tags,
            find_unchanged=find_unchanged,
            options=options,
            column_usage=column_usage,
        )
        for address in addresses
    ]

    def iterate_songs() -> Iterator[Song]:
        with closing(IdSet()) as seen_ids:
            yield from validate_records(chain(*sources), seen_ids, on_error)

    return iterate_songs()


def open_source(
    address: str,
    *,
    trust_tags: bool,
    find_unchanged: UnchangedLookup,
    options: SourceOptions = DEFAULT_OPTIONS,
    column_usage: dict[str, str | None] | None = None,
) -> SongRecords:
    """Return a lazy iterator over the unvalidated records at `address`.

    An unsupported URL or file type, or a nonexistent local path, raises `GenretagError`
    immediately, except that a nonexistent audio file is still a song.
    """
    request = SourceRequest(options, trust_tags, find_unchanged)
    if address[:5].lower() == "s3://":
        suffix = os.path.splitext(address)[1].lower()
        if suffix in (*READERS, *SOURCE_READERS) and suffix not in file_listing.LYRICS_SUFFIXES:
            raise GenretagError(f"{address}: a {suffix!r} file must be local; download it first.")
        _reject_table_options(address, options)
        return cue_tracks.read_listing_with_cue_sheets(
            file_listing.list_bucket(address), cue_tracks.build_bucket_lister(address), request
        )
    address = normalize_path(address) if address[:5].lower() == "file:" else address
    if "://" in address and not os.path.exists(address):
        raise GenretagError(
            "SOURCE must be a file, a directory or an s3:// prefix. For a database, see "
            "`genretag sources add --help`."
        )
    path = Path(os.path.abspath(os.path.expanduser(address)))
    if not address or not (path.exists() or path.suffix.lower() in file_listing.AUDIO_SUFFIXES):
        raise GenretagError(f"No such file or directory: {address!r}.")
    if path.is_dir():
        _reject_table_options(address, options)
        return cue_tracks.read_listing_with_cue_sheets(
            file_listing.list_directory(path), cue_tracks.list_local_files, request
        )
    if is_table(path, mapping := SongColumnMapping(str(path.parent), options)):
        if column_usage is not None:
            mapping.column_usage = column_usage
        return read_table(path, mapping)
    if reader := SOURCE_READERS.get(path.suffix.lower()):
        _reject_table_options(address, SourceOptions(options.columns))
        return read_file(path, lambda: reader(path, request))
    _reject_table_options(address, options)
    if path.suffix.lower() not in (*file_listing.AUDIO_SUFFIXES, *file_listing.LYRICS_SUFFIXES):
        _check_is_audio(path)
    return request.read_listing(file_listing.list_file(path))


def _reject_table_options(address: str, options: SourceOptions) -> None:
    if options.columns or options.audio_root:
        option = "--map" if options.columns else "--audio-root"
        raise GenretagError(
            f"{option} applies to tables and libraries, and {address!r} is neither."
        )


def _check_is_audio(path: Path) -> None:
    """Raise `GenretagError` unless the content of `path`, whose suffix is unknown, is audio."""
    from genretag.shared.audio.decoder import AudioDecoder  # PyAV is slow to import

    with suppress(SongError):
        if path.is_file():
            with io.FileIO(path) as file, AudioDecoder(file, 16_000, lambda: None):
                return
    name = repr(path.suffix.lower()) if path.suffix else "(the name has no suffix)"
    raise GenretagError(
        f"{path}: unsupported format {name}. A SOURCE file is audio, lyrics, a table, an iTunes or "
        "Rekordbox library, a playlist or a cue sheet."
    )


def get_source_root(address: str, audio_roots: Container[str]) -> str | None:
    """Return the directory or S3 prefix that contains the audio of the source at `address`.

    For a table file, that is its parent directory if `audio_roots` contains it. Any other file
    has no root.
    """
    if address[:5].lower() == "s3://":
        return f"s3://{address[5:]}"
    path = Path(os.path.abspath(os.path.expanduser(address)))
    if path.is_dir():
        return str(path)
    is_audio_root = str(path.parent) in audio_roots and is_table(path, SongColumnMapping(""))
    return str(path.parent) if is_audio_root else None


def validate_records(
    records: SongRecords, seen_ids: IdSet, on_error: Callable[[str], None]
) -> Iterator[Song]:
    """Yield each valid song whose id is new, and report every other record to `on_error`.

    The id of an invalid song is still added to `seen_ids`.
    """
    for batch in batched(records, VALIDATION_BATCH_SIZE):
        new_ids = seen_ids.add([song.id for _, song in batch if isinstance(song, Song) and song.id])
        for location, record in batch:
            if isinstance(record, RecordError):
                on_error(f"{location}: {record.reason}")
            elif reason := record.get_validation_error():
                on_error(f"{location}: {reason}")
                new_ids.discard(record.id)
            elif record.id in new_ids:
                new_ids.remove(record.id)
                yield record
            else:
                on_error(
                    f"{location}: duplicate id {record.id!r}; only its first occurrence is kept"
                )
