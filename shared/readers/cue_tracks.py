"""Builds a song for each track of a cue sheet: alone, in a directory or under an S3 prefix."""

import os
import posixpath
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path

from genretag.shared.errors import GenretagError
from genretag.shared.hashing import compute_digest
from genretag.shared.location import Audio, TimeRange, split_s3_url
from genretag.shared.readers.audio_paths import AudioPathResolver
from genretag.shared.readers.cue_sheet import CueTrack, parse_cue_sheet
from genretag.shared.readers.encoding import detect_encoding
from genretag.shared.readers.file_listing import AUDIO_SUFFIXES, ListedSong
from genretag.shared.readers.file_signatures import attach_signatures
from genretag.shared.readers.records import RecordError, SongRecords
from genretag.shared.readers.request import Listing, SourceRequest
from genretag.shared.song import Song
from genretag.shared.taxonomy import parse_genres

MAX_CUE_SHEET_BYTES = 1 << 20

type DirectoryLister = Callable[[str], Sequence[str]]
"""Returns the names of the files in a directory that holds a cue sheet. Others may be empty."""


def read_cue_sheet(path: Path, request: SourceRequest) -> SongRecords:
    """Yield a song for each track of the cue sheet at `path`."""
    resolver = AudioPathResolver(str(path.parent), request.options.audio_root)
    directory = request.options.audio_root or str(path.parent)
    tracks = _read_tracks(str(path), request.options.encoding)
    for name, file_tracks in _match_files(tracks, path.name, list_local_files(directory)).items():
        file = Song(audio=resolver.resolve_path(name))
        attach_signatures([file], {})
        assert file.audio
        for track in file_tracks:
            yield path.name, _build_song(file.audio, track, request.trust_tags)


def read_listing_with_cue_sheets(
    listing: Listing, list_files: DirectoryLister, request: SourceRequest
) -> SongRecords:
    """Read `listing`, replacing each file that a cue sheet beside it divides with its tracks."""
    records: list[tuple[str, Song | RecordError]] = []

    def get_directory(entry: ListedSong | tuple[str, RecordError]) -> str:
        audio = entry.audio if isinstance(entry, ListedSong) else None
        return audio.location.rpartition("/")[0] if audio else ""

    def filter_undivided_files() -> Listing:
        for directory, entries in groupby(listing, get_directory):
            names = list_files(directory) if directory else ()
            tracks_by_name: dict[str, list[CueTrack]] = {}
            for name in filter(_is_cue_sheet, names):
                try:
                    tracks = _read_tracks(f"{directory}/{name}", request.options.encoding)
                    tracks_by_name = _match_files(tracks, name, names) | tracks_by_name
                except _InvalidCueSheetError as error:
                    records.append((f"{directory}/{name}", RecordError(str(error))))
            for entry in entries:
                audio = entry.audio if isinstance(entry, ListedSong) else None
                tracks = tracks_by_name.get(posixpath.basename(audio.key), []) if audio else []
                if audio and len(tracks) > 1:
                    songs = (_build_song(audio, track, request.trust_tags) for track in tracks)
                    records.extend((audio.location, song) for song in songs)
                else:
                    yield entry

    for record in request.read_listing(filter_undivided_files()):
        yield record
        yield from records
        records.clear()
    yield from records


def list_local_files(directory: str) -> list[str]:
    """Return the sorted names in `directory`; none if it is unreadable."""
    with suppress(OSError):
        return sorted(os.listdir(directory))
    return []


def build_bucket_lister(address: str) -> DirectoryLister:
    """Return a `DirectoryLister` for the prefix `address`, which is listed on first use."""
    from genretag.shared import s3  # boto3 is slow to import

    bucket, prefix = split_s3_url(address)
    directories: list[set[str]] = []

    def list_files(directory: str) -> list[str]:
        if not directories:
            keys = (entry["Key"] for entry in s3.list_objects(bucket, prefix))
            directories.append({posixpath.dirname(key) for key in keys if _is_cue_sheet(key)})
        if (key := split_s3_url(directory)[1]) not in directories[0]:
            return []
        key_prefix = f"{key}/" if key else ""
        names = (entry["Key"][len(key_prefix) :] for entry in s3.list_objects(bucket, key_prefix))
        return sorted(name for name in names if "/" not in name)

    return list_files


class _InvalidCueSheetError(GenretagError):
    """A cue sheet that is unreadable or malformed, as opposed to an outage of its storage."""


def _is_cue_sheet(name: str) -> bool:
    return name[-4:].lower() == ".cue" and not posixpath.basename(name).startswith("._")


def _read_tracks(location: str, encoding: str | None) -> list[CueTrack]:
    if location.startswith("s3://"):
        from genretag.shared import s3  # boto3 is slow to import

        data = s3.read_object(*split_s3_url(location), MAX_CUE_SHEET_BYTES + 1) or b""
    elif not (os.path.isfile(location) and os.access(location, os.R_OK)):
        raise _InvalidCueSheetError("the cue sheet is not a readable file")
    else:
        with open(location, "rb") as file:
            data = file.read(MAX_CUE_SHEET_BYTES + 1)
    if len(data) > MAX_CUE_SHEET_BYTES:
        raise _InvalidCueSheetError(f"the cue sheet exceeds {MAX_CUE_SHEET_BYTES:,} bytes")
    try:
        return parse_cue_sheet(data.decode(detect_encoding(data, encoding=encoding), "replace"))
    except GenretagError as error:
        raise _InvalidCueSheetError(str(error)) from None


def _match_files(
    tracks: Sequence[CueTrack], sheet_name: str, names: Sequence[str]
) -> dict[str, list[CueTrack]]:
    """Group `tracks` by the one of `names` that holds their audio, or else by their `FILE` value.

    A rip is often compressed or renamed after its sheet is written, so `FILE` also matches by
    stem, and a sheet's only `FILE` matches the audio file that is named like the sheet.
    """

    def fold_name(name: str) -> str:
        return unicodedata.normalize("NFC", name).casefold()

    audio_names = [name for name in names if os.path.splitext(name)[1].lower() in AUDIO_SUFFIXES]
    names_by_key = {fold_name(os.path.splitext(name)[0]): name for name in reversed(audio_names)}
    names_by_key |= {fold_name(name): name for name in audio_names}
    has_one_file = len({track.file_name for track in tracks}) == 1
    tracks_by_name = defaultdict(list)
    for track in tracks:
        base_name = posixpath.basename(track.file_name.replace("\\", "/"))
        keys = [base_name, os.path.splitext(base_name)[0], sheet_name[:-4] if has_one_file else ""]
        matches = (names_by_key.get(fold_name(key)) for key in keys)
        tracks_by_name[next(filter(None, matches), track.file_name)].append(track)
    return dict(tracks_by_name)


def _build_song(file: Audio, track: CueTrack, trust_tags: bool) -> Song:
    labels = parse_genres(track.genre) if trust_tags else ()
    song = Song(
        audio=file if track.time_range == TimeRange(0, None) else file.with_range(track.time_range),
        labels=labels,
        artist=track.artist,
        title=track.title,
        album=track.album,
        isrc=track.isrc,
        file_signature=compute_digest(f"{file.signature} {tuple(track)} {trust_tags}"),
    )
    song.given = frozenset(field for field in song.given if getattr(song, field))
    return song
