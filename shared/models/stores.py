"""Storage backends of the registry. Keys are relative paths, such as `v3/manifest.json`."""

import os
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Protocol
from urllib.parse import unquote

from genretag.shared.errors import GenretagError, UnavailableError
from genretag.shared.location import split_s3_url


class Store(Protocol):
    """A key-value store of byte strings."""

    def read_object(self, key: str) -> bytes | None:
        """Return the value of `key`, or None if it does not exist."""

    def write_object(self, key: str, data: bytes) -> None:
        """Set `key` to `data` atomically."""

    def delete_object(self, key: str) -> None:
        """Delete `key`, if it exists."""

    def list_keys(self, prefix: str) -> list[str]:
        """Return the keys of the versions' files that start with `prefix`."""


class DirectoryStore:
    """A `Store` in a local directory."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory

    def read_object(self, key: str) -> bytes | None:
        try:
            return (self._directory / key).read_bytes()
        except FileNotFoundError:
            return None

    def write_object(self, key: str, data: bytes) -> None:
        path = self._directory / key
        temporary_path = self._directory / f".draft-{uuid.uuid4().hex}"
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with temporary_path.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            temporary_path.replace(path)
        except OSError as error:
            raise UnavailableError(
                f"Cannot write {path} ({error.strerror}). Check the registry's permissions and "
                "free disk space."
            ) from None
        finally:
            with suppress(OSError):
                temporary_path.unlink()

    def delete_object(self, key: str) -> None:
        (self._directory / key).unlink(missing_ok=True)

    def list_keys(self, prefix: str) -> list[str]:
        keys = (
            path.relative_to(self._directory).as_posix() for path in self._directory.glob("v*/*")
        )
        return [key for key in keys if key.startswith(prefix)]


class S3Store:
    """A `Store` under a prefix of an S3 bucket."""

    def __init__(self, url: str) -> None:
        from genretag.shared import s3  # boto3 is slow to import

        self._s3 = s3
        self._bucket, prefix = split_s3_url(url)
        self._prefix = f"{prefix.strip('/')}/".lstrip("/")

    def read_object(self, key: str) -> bytes | None:
        return self._s3.read_object(self._bucket, self._prefix + key)

    def write_object(self, key: str, data: bytes) -> None:
        with self._s3.translate_errors(self._bucket) as client:
            client.put_object(Bucket=self._bucket, Key=self._prefix + key, Body=data)

    def delete_object(self, key: str) -> None:
        with self._s3.translate_errors(self._bucket) as client:
            client.delete_object(Bucket=self._bucket, Key=self._prefix + key)

    def list_keys(self, prefix: str) -> list[str]:
        objects = self._s3.list_objects(self._bucket, self._prefix + prefix)
        return [entry["Key"].removeprefix(self._prefix) for entry in objects]


def open_store(url: str) -> Store:
    """Return the store at `url`: a path, a `file://` URL or an `s3://` URL."""
    scheme, separator, path = url.partition("://")
    if not separator:
        return DirectoryStore(Path(url).expanduser())
    if scheme.lower() == "file":
        return DirectoryStore(Path(unquote(path)))
    if scheme.lower() == "s3":
        return S3Store(url)
    raise GenretagError("GENRETAG_MODELS_URL must be a directory or s3://bucket/prefix.")
