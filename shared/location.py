"""The location of a song's audio: a local path or an S3 object."""

import os
import posixpath
import re
from collections.abc import Mapping
from typing import NamedTuple, Self
from urllib.parse import unquote

from genretag.shared.hashing import compute_digest

_existing_roots: set[str] = set()  # caches successful `isdir` checks

_WINDOWS_PATH = re.compile(r"[A-Za-z]:[\\/]|\\\\[^\\/]+[\\/]")  # a drive or a UNC host
_WINDOWS_ROOT = re.compile(r"([A-Za-z]:(?:/[^/]+)?|//[^/]+/[^/]+)/(.+)", re.DOTALL)
_FILE_URI = re.compile(r"file:(?://(?![A-Za-z][:|])([^/]*)|//)?(/.*|[A-Za-z][:|]/.*)", re.I | re.S)
_URL_SCHEME = re.compile(r"(?!file:|s3:)[a-z][a-z0-9+.-]+://", re.IGNORECASE)
_TIME_FRAGMENT = re.compile(r"#t=([0-9]{1,7}(?:\.[0-9]+)?)(?:,([0-9]{1,7}(?:\.[0-9]+)?))?\Z")


class TimeRange(NamedTuple):
    """A part of an audio file, in seconds. An `end` of None is the end of the file."""

    start: float
    end: float | None


class Audio(NamedTuple):
    """An audio file: a `root`, which is a directory or `s3://bucket`, and a `key` under it.

    A `key` that ends in a media fragment, as `album.flac#t=60,245.5` does, names a time range.
    """

    root: str
    key: str
    signature: str = ""
    """Size and modification time, or the ETag, when the song was read from its source."""

    @property
    def location(self) -> str:
        """The full path or S3 URL."""
        return f"{self.root.rstrip('/')}/{self.key}"

    @property
    def file(self) -> Self:
        """The whole file, without a time range."""
        return self._replace(key=_TIME_FRAGMENT.sub("", self.key)) if "#" in self.key else self

    @property
    def time_range(self) -> TimeRange | None:
        """The part of the file that is the song, or None for all of it."""
        match = _TIME_FRAGMENT.search(self.key)
        return TimeRange(float(match[1]), float(match[2]) if match[2] else None) if match else None

    def with_range(self, time_range: TimeRange) -> Self:
        """Return the part `time_range` of the file."""
        times = (f"{time:.3f}".rstrip("0").rstrip(".") for time in time_range if time is not None)
        return self._replace(key=f"{self.file.key}#t={','.join(times)}")

    @property
    def is_remote(self) -> bool:
        """Whether the audio is an S3 object."""
        return self.root.startswith("s3://")

    @property
    def fingerprint(self) -> str:
        """A hash of `key` and `signature`. Without `root`, it is stable if a library moves."""
        return compute_digest(f"{self.key}\n{self.signature}")

    @classmethod
    def at(cls, location: str | os.PathLike[str], base: str = "") -> Self:
        """Return the audio at `location`: an S3 URL, a `file://` URI, or a path.

        A relative path is resolved against `base`. A Windows path keeps its drive or share in its
        root, which `relocate_audio` maps to a local directory.
        """
        original = os.fspath(location)
        location = normalize_path(original)
        if (location != original or location[1:3] == ":/") and (
            match := _WINDOWS_ROOT.fullmatch(posixpath.normpath(location))
        ):
            return cls(match[1], match[2])
        if base.startswith("s3://") and "://" not in location and location == original:
            location = f"{base.rstrip('/')}/{location.lstrip('/')}"
        if location[:5].lower() == "s3://":
            bucket, _, key = location[5:].partition("/")
            return cls(f"s3://{bucket}", key)
        path = os.path.abspath(os.path.join(base, os.path.expanduser(location)))
        if base and path.startswith(f"{base}/"):
            return cls(base, path[len(base) + 1 :])
        # The root is the first two path components, which match a mount point such as /mnt/music.
        root = "/".join(path.split("/", 3)[:-1])
        if root in _existing_roots or os.path.isdir(root):
            _existing_roots.add(root)
        else:
            root = "/"
        return cls(root, path[len(root) :].lstrip("/"))


def normalize_path(location: str) -> str:
    """Convert a `file://` URI to a path, and an absolute Windows path to forward slashes."""
    if match := _FILE_URI.fullmatch(location):
        host, location = match[1] or "", unquote(match[2], errors="replace").replace("\0", "")
        location = re.sub(r"^/?([A-Za-z])[:|](?=[\\/])", r"\1:", location)
        if host.lower() not in ("", "localhost"):
            return f"//{host}{location}"
    elif location.startswith("\\\\?\\"):  # the prefix of an extended-length path
        location = (
            location[4:].replace("UNC\\", "\\\\", 1) if location[5:6] != ":" else location[4:]
        )
    if _WINDOWS_PATH.match(location):
        return (location[0].upper() + location[1:]).replace("\\", "/")
    return location


def is_absolute_path(path: str) -> bool:
    """Return whether `path`, a result of `normalize_path`, is absolute on POSIX or on Windows."""
    return path.startswith("/") or bool(_WINDOWS_PATH.match(path))


def is_unsupported_url(location: str) -> bool:
    """Return whether `location` is a URL with a scheme other than `file` and `s3`."""
    return bool(_URL_SCHEME.match(location))


def relocate_audio(audio: Audio, root_map: Mapping[str, str]) -> Audio:
    """Return `audio` with the longest matching prefix in `root_map` replaced by its value."""
    for prefix in sorted(root_map, key=len, reverse=True):
        old_prefix, new_prefix = normalize_path(prefix).rstrip("/"), root_map[prefix].rstrip("/")
        if f"{audio.root}/".startswith(f"{old_prefix}/"):
            return audio._replace(root=new_prefix + audio.root[len(old_prefix) :])
        if audio.location.startswith(f"{old_prefix}/"):
            return audio._replace(root=new_prefix, key=audio.location[len(old_prefix) + 1 :])
    return audio


def split_s3_url(url: str) -> tuple[str, str]:
    """Return the bucket and key of `s3://bucket/key`."""
    bucket, _, key = url[len("s3://") :].partition("/")
    return bucket, key
