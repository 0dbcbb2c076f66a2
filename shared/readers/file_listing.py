"""Lists the audio files in a directory or under an S3 prefix, with their sidecar lyrics files."""

import functools
import os
import re
import sqlite3
import stat
import time
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from genretag.shared.errors import GenretagError
from genretag.shared.location import Audio, split_s3_url
from genretag.shared.readers.file_signatures import compute_file_signature
from genretag.shared.readers.records import RecordError
from genretag.shared.readers.sidecars import (
    AUDIO_SUFFIXES,
    LYRICS_SUFFIXES,
    FileGroup,
    ListedSong,
    get_suffix,
    is_disc_directory,
    is_lyrics_directory,
    normalize_stem,
    pair_files,
)

__all__ = [
    "AUDIO_SUFFIXES",
    "LYRICS_SUFFIXES",
    "ListedSong",
    "list_bucket",
    "list_directory",
    "list_file",
]

TIMESTAMP_RESOLUTION_SECONDS = 2  # of FAT, the coarsest file system

_SONG_SUFFIXES = AUDIO_SUFFIXES | {*LYRICS_SUFFIXES}
# Albums such as ".5: The Gray Chapter", "...And Justice for All" and "Recycler" do not match.
_SKIPPED_DIRECTORY = re.compile(
    r"\.[^.\d ].*|(?-i:RECYCLE[RD])|[#@$~_](?:recycle(?:\.bin)?|snapshots?)|@GMT-[\d.-]+"
    r"|@(?:eaDir|Recently-Snapshot|sharebin|sharesnap|tmp|__thumb|Transcode)|__MACOSX|lost\+found"
    r"|System Volume Information|Network (?:Trash Folder|Recycle Bin(?: \d+)?)|Temporary Items",
    re.IGNORECASE | re.DOTALL,
)


def list_file(path: Path) -> Iterator[ListedSong]:
    """Yield the song at `path`. A file without a lyrics suffix is treated as audio."""
    if not path.exists():
        yield ListedSong(Audio.at(path), None)
    elif get_suffix(path.name) in LYRICS_SUFFIXES:
        yield ListedSong(None, _stat_file(str(path.parent), path.name))
    else:
        yield ListedSong(_stat_file(str(path.parent), path.name), _find_local_lyrics(path))


def list_directory(root: Path) -> Iterator[ListedSong | tuple[str, RecordError]]:
    """Yield the songs under `root` recursively, then an error for each unreadable directory."""
    errors: list[OSError] = []
    yield from pair_files(_walk_directory(str(root), errors))
    for error in errors:
        yield str(error.filename), RecordError(f"cannot read the directory: {error.strerror}")


def list_bucket(address: str) -> Iterator[ListedSong]:
    """Yield the songs under an S3 prefix, or the song of the single object that `address` names."""
    from genretag.shared import s3  # boto3 is slow to import

    bucket, key = split_s3_url(address)
    directory_prefix = f"{key.rstrip('/')}/".lstrip("/")
    # The listing of a single audio object includes its sidecar lyrics files.
    prefix = key[: key.rfind(".") + 1] if get_suffix(key) in AUDIO_SUFFIXES else key
    siblings: list[Audio] = []
    has_objects = False

    def iterate_files() -> Iterator[Audio]:
        nonlocal has_objects
        for entry in s3.list_objects(bucket, prefix):
            file = Audio(f"s3://{bucket}", entry["Key"], entry["ETag"].strip('"'))
            has_objects |= file.key == key or file.key.startswith(directory_prefix)
            if file.key.startswith(directory_prefix):
                yield file
            elif file.key == key or (
                get_suffix(file.key) in LYRICS_SUFFIXES and "/" not in file.key[len(prefix) :]
            ):
                siblings.append(file)

    yield from pair_files(_group_objects(iterate_files(), directory_prefix))
    for file in siblings:
        if file.key == key and get_suffix(key) in LYRICS_SUFFIXES:
            yield ListedSong(None, file)
        elif file.key == key and get_suffix(key) in AUDIO_SUFFIXES:
            yield next(pair_files([FileGroup("", sorted(siblings))]), ListedSong(file, None))
    if not has_objects:
        raise GenretagError(f"No objects found under {address}.")


def _walk_directory(root: str, errors: list[OSError]) -> Iterator[FileGroup]:
    """Yield a group for each directory that is not skipped, and append failures to `errors`."""
    visited, root_length = set(), len(os.path.join(root, ""))
    for directory, subdirectories, names in os.walk(root, onerror=errors.append, followlinks=True):
        if (real_path := os.path.realpath(directory)) in visited:  # symlinks may form a cycle
            subdirectories.clear()
            continue
        visited.add(real_path)
        subdirectories[:] = sorted(
            name for name in subdirectories if not _SKIPPED_DIRECTORY.fullmatch(name)
        )
        prefix = os.path.join(directory, "")[root_length:]
        if prefix and is_lyrics_directory(directory):  # its files are in its parent's group
            names.clear()
        names += _list_lyrics_directories(directory, subdirectories)
        yield FileGroup(prefix, _stat_song_files(root, (prefix + name for name in sorted(names))))


def _group_objects(files: Iterable[Audio], prefix: str) -> Iterator[FileGroup]:
    """Group `files`, whose keys start with `prefix`, by directory.

    Some stores, such as directory buckets, list keys in no particular order. A temporary database
    sorts them in bounded memory.
    """

    def iterate_rows() -> Iterator[tuple[str, ...]]:
        for file in files:
            names = file.key[len(prefix) :].split("/")[:-1]
            is_skipped = any(map(_SKIPPED_DIRECTORY.fullmatch, names))
            if get_suffix(file.key) in _SONG_SUFFIXES and not is_skipped:
                if names and is_lyrics_directory(names[-1]):
                    names.pop()
                yield "".join(f"{name}/" for name in names), *file

    with closing(sqlite3.connect("", check_same_thread=False)) as database:
        database.execute("CREATE TABLE files (directory TEXT, root TEXT, key TEXT, etag TEXT)")
        database.executemany("INSERT INTO files VALUES (?, ?, ?, ?)", iterate_rows())
        rows = database.execute("SELECT * FROM files ORDER BY directory, key")
        for directory, group in groupby(rows, key=lambda row: row[0]):
            yield FileGroup(directory, [Audio(*row[1:]) for row in group])


def _find_local_lyrics(path: Path) -> Audio | None:
    """Return the lyrics file that a scan of its directory would pair with the audio at `path`."""
    stem = normalize_stem(path.name)
    audio = Audio(str(path.parent), f"{path.stem}.mp3")  # `path` may have any extension
    for directory in map(str, path.parents[: 2 if is_disc_directory(path.parent.name) else 1]):
        index = _get_directory_index(directory)
        keys = [*index.lyrics_names.get(stem, ())]
        for subdirectory in index.lyrics_directories:
            names = _get_directory_index(f"{directory}/{subdirectory}").lyrics_names.get(stem, ())
            keys += (f"{subdirectory}/{name}" for name in names)
        song = next(pair_files([FileGroup("", [audio, *_stat_song_files(directory, keys)])]), None)
        if song and song.audio and song.lyrics:
            return song.lyrics
    return None


class _DirectoryIndex(NamedTuple):
    lyrics_names: dict[str, list[str]]
    """Keyed by the normalized stem of each audio file that they could belong to."""
    lyrics_directories: list[str]


def _get_directory_index(directory: str) -> _DirectoryIndex:
    """Return the index of `directory`. It is cached, as a playlist names many files of one."""
    try:
        changed_at = os.stat(directory).st_ctime
    except OSError:
        return _DirectoryIndex({}, [])
    # A second change within the resolution of the timestamp would leave a cached index stale.
    is_settled = time.time() - changed_at > TIMESTAMP_RESOLUTION_SECONDS
    build_index = _build_directory_index if is_settled else _build_directory_index.__wrapped__
    return build_index(directory, changed_at)


@functools.lru_cache(maxsize=64)
def _build_directory_index(directory: str, _changed_at: float) -> _DirectoryIndex:
    index = _DirectoryIndex({}, [])
    for name in sorted(_list_names(directory)):
        if get_suffix(name) in LYRICS_SUFFIXES:
            stem = normalize_stem(name)
            for key in {stem, normalize_stem(stem)}:
                index.lyrics_names.setdefault(key, []).append(name)
        elif is_lyrics_directory(name):
            index.lyrics_directories.append(name)
    return index


def _list_lyrics_directories(directory: str, names: list[str]) -> list[str]:
    """Return the entries of those of `names` that are lyrics directories, as relative paths."""
    return [
        f"{subdirectory}/{name}"
        for subdirectory in filter(is_lyrics_directory, names)
        for name in _list_names(f"{directory}/{subdirectory}")
        if not os.path.isdir(f"{directory}/{subdirectory}/{name}")
    ]


def _list_names(directory: str) -> list[str]:
    try:
        return os.listdir(directory)
    except OSError:  # `os.walk` reports an unreadable directory when it visits it
        return []


def _stat_song_files(root: str, keys: Iterable[str]) -> list[Audio]:
    """Return the audio files among `keys`, and the lyrics files that are regular files."""
    files = (_stat_file(root, key) for key in keys if get_suffix(key) in _SONG_SUFFIXES)
    return [file for file in files if file.signature or get_suffix(file.key) in AUDIO_SUFFIXES]


def _stat_file(root: str, key: str) -> Audio:
    """Return the location of a local file, with a signature only if it is a regular file."""
    try:
        status = os.stat(f"{root}/{key}")
    except OSError:
        return Audio(root, key)
    return Audio(root, key, compute_file_signature(status) if stat.S_ISREG(status.st_mode) else "")
