"""Computes audio file signatures, by which a later import detects that a file changed."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from genretag.shared.audio import files
from genretag.shared.errors import GenretagError
from genretag.shared.location import Audio, relocate_audio, split_s3_url
from genretag.shared.song import Song

MISSING_SIGNATURE = "missing"
MAX_CONCURRENT_REQUESTS = 32
CONTENT_SAMPLE_BYTES = 4096
CONTENT_SAMPLE_COUNT = 3


def attach_signatures(songs: list[Song], root_map: Mapping[str, str]) -> None:
    """Set `song.audio.signature` in place for each song whose audio has none."""
    pending = [(song, song.audio) for song in songs if song.audio and not song.audio.signature]
    signatures = read_signatures([audio for _, audio in pending], root_map)
    for (song, audio), signature in zip(pending, signatures, strict=True):
        song.audio = Audio(audio.root, audio.key, signature)


def read_signatures(audios: Sequence[Audio], root_map: Mapping[str, str]) -> list[str]:
    """Return the current signature of each of `audios`.

    A nonexistent file has `MISSING_SIGNATURE`. The signature is empty if this host cannot
    determine the file's state, for example because its root is not mounted.
    """
    relocated = [(relocate_audio(audio, root_map) if root_map else audio).file for audio in audios]
    with ThreadPoolExecutor(MAX_CONCURRENT_REQUESTS) as executor:
        etags = executor.map(_fetch_s3_signature, [audio for audio in relocated if audio.is_remote])
        return [
            next(etags) if audio.is_remote else _read_local_signature(audio) for audio in relocated
        ]


def compute_content_hash(song: Song, root_map: Mapping[str, str]) -> str | None:
    """Return a hash that is equal for copies of the song's file, or None if that is unreadable.

    It covers an S3 object's ETag, the size and three samples of a local file, or a lyrics file.
    """
    content = hashlib.blake2b(digest_size=16)
    if not song.audio:
        if not (song.file_signature and song.lyrics):
            return None
        content.update(song.lyrics.encode(errors="replace"))
    elif song.audio.signature in ("", MISSING_SIGNATURE):
        return None
    elif (audio := relocate_audio(song.audio, root_map)).is_remote:
        content.update(audio.signature.encode())
    else:
        try:
            with files.open_audio(audio) as file:
                size = files.get_file_size(file)
                content.update(size.to_bytes(8))
                for index in range(1, CONTENT_SAMPLE_COUNT + 1):
                    file.seek(size * index // (CONTENT_SAMPLE_COUNT + 1))
                    content.update(file.read(CONTENT_SAMPLE_BYTES) or b"")
        except (GenretagError, OSError):
            return None
    if song.audio and song.audio.time_range:
        content.update(repr(tuple(song.audio.time_range)).encode())
    return content.hexdigest()


def _read_local_signature(audio: Audio) -> str:
    try:
        _, status = files.find_file(audio.location)
    except FileNotFoundError:
        return MISSING_SIGNATURE if files.is_mounted(audio.root) else ""
    except (OSError, ValueError):
        return ""
    return compute_file_signature(status)


def compute_file_signature(status: os.stat_result) -> str:
    """Return the signature of a local file: its size and modification time."""
    return f"{status.st_size}-{status.st_mtime_ns}"


def _fetch_s3_signature(audio: Audio) -> str:
    from genretag.shared import s3  # boto3 is slow to import

    etag = s3.get_etag(*split_s3_url(audio.location))
    return MISSING_SIGNATURE if etag is None else etag  # empty if access to the key is denied
