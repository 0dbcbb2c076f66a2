"""Opens audio files, distinguishing errors of one file from an unavailable root."""

import errno
import io
import os
import stat
import unicodedata
from contextlib import AbstractContextManager, nullcontext

from genretag.shared.errors import MissingAudioError, SongError, UnavailableError
from genretag.shared.location import Audio
from genretag.shared.result import FailureCode
from genretag.shared.song import MAX_AUDIO_BYTES

_MISSING_ERRNOS = {errno.ENOENT, errno.ENOTDIR}
_UNREADABLE_ERRNOS = {errno.EACCES, errno.EPERM, errno.ELOOP, errno.ENAMETOOLONG}


def open_audio(
    audio: Audio, network_wait: AbstractContextManager[object] | None = None
) -> io.RawIOBase:
    """Open `audio` as a seekable file. The context `network_wait` encloses each S3 request.

    Raise `SongError` if the file is unusable, and `UnavailableError` if its root is unavailable.
    """
    audio = audio.file
    if audio.is_remote:
        from genretag.shared.audio.s3_file import S3File

        file: io.RawIOBase = S3File(audio.location, network_wait or nullcontext())
    else:
        file = _open_local_file(audio)
    if get_file_size(file) > MAX_AUDIO_BYTES:
        file.close()
        raise SongError(
            f"the audio file is over {MAX_AUDIO_BYTES // 10**9} GB", FailureCode.TOO_LARGE
        )
    return file


def get_file_size(file: io.RawIOBase) -> int:
    """Return the size of `file` in bytes, preserving its position."""
    position, size = file.tell(), file.seek(0, io.SEEK_END)
    file.seek(position)
    return size


def _open_local_file(audio: Audio) -> io.FileIO:
    try:
        path, stat_result = find_file(audio.location)
        if not stat.S_ISREG(stat_result.st_mode):
            raise SongError("the audio is not a regular file")
        if not stat_result.st_size:
            raise SongError("the audio file is empty", FailureCode.EMPTY)
        return io.FileIO(path)
    except OSError as error:
        if error.errno in _UNREADABLE_ERRNOS:
            raise SongError(
                f"the audio file is unreadable: {error.strerror}", FailureCode.UNREADABLE
            ) from None
        if error.errno not in _MISSING_ERRNOS:
            raise UnavailableError(f"Can't read from {audio.root}: {error.strerror}") from None
        if is_mounted(audio.root):
            raise MissingAudioError() from None
        raise UnavailableError(
            f"{audio.root} is missing or empty. Mount it, or map it with GENRETAG_ROOT_MAP."
        ) from None


def find_file(path: str) -> tuple[str, os.stat_result]:
    """Return the first of `list_path_variants(path)` that exists, and its `stat` result."""
    try:
        return path, os.stat(path)
    except FileNotFoundError:
        for variant in list_path_variants(path):
            if variant != path and os.path.exists(variant):
                return variant, os.stat(variant)
        raise


def list_path_variants(path: str) -> list[str]:
    """Return `path`, then its forms with forward slashes: unnormalized, in NFC and in NFD."""
    posix_path = path.replace("\\", "/")
    return [path, posix_path, *(unicodedata.normalize(form, posix_path) for form in ("NFC", "NFD"))]


def is_mounted(root: str) -> bool:
    """Return whether `root` is a non-empty directory. An unused mount point is usually empty."""
    try:
        with os.scandir(root) as entries:
            return next(entries, None) is not None
    except OSError:
        return False
