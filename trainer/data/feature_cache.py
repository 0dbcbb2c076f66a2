"""An on-disk cache of feature arrays, which avoids recomputation and bounds memory use."""

import io
import logging
import sqlite3
import time
import zlib
from contextlib import closing, suppress
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from genretag.shared.errors import GenretagError

log = logging.getLogger(__name__)

MAX_CACHE_BYTES = 10 * 10**9
CHECKSUM_BYTES = 4

_SCHEMA = """
PRAGMA page_size = 16384; PRAGMA auto_vacuum = FULL; PRAGMA secure_delete = OFF;
PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS features (key BLOB PRIMARY KEY, value BLOB);
CREATE TABLE IF NOT EXISTS usage (key BLOB PRIMARY KEY, used_at REAL) WITHOUT ROWID;
"""


class FeatureCache:
    """A SQLite key-value store. Each write commits, so an interrupted run loses no entry."""

    def __init__(self, directory: Path, max_bytes: int = MAX_CACHE_BYTES) -> None:
        """Open the cache in `directory`. A corrupt database is replaced with an empty one."""
        directory.mkdir(parents=True, exist_ok=True)
        self._path, self._max_bytes = directory / "features.db", max_bytes
        self._has_array_by_key: dict[bytes, bool] = {}  # the entries that this run uses
        try:
            if self._path.exists() and not _check_integrity(self._path):
                log.warning("The feature cache is corrupt, and is being rebuilt.")
                for suffix in ("-wal", "-shm", ""):
                    Path(f"{self._path}{suffix}").unlink(missing_ok=True)
            self._connection = _connect(self._path)
            self._connection.executescript(_SCHEMA)
        except sqlite3.DatabaseError as error:
            raise self._translate_error(error) from None

    def close(self) -> None:
        """Record the use of this run's entries, evict others beyond `max_bytes`, and disconnect."""
        # If another run has the cache open, or the disk is full, a later run evicts.
        with closing(self._connection), suppress(sqlite3.DatabaseError):
            rows = zip(self._has_array_by_key, repeat(time.time()))
            with self._connection:
                self._connection.execute("BEGIN IMMEDIATE")
                self._connection.executemany("REPLACE INTO usage VALUES (?, ?)", rows)
            self._evict_entries()

    def has_array(self, key: bytes) -> bool | None:
        """Return whether the entry for `key` has an array, or None if it is missing or corrupt."""
        if key not in self._has_array_by_key:
            value = self._read_value(key)
            data = value[:-CHECKSUM_BYTES]
            if value[-CHECKSUM_BYTES:] != _compute_checksum(key, data):
                return None
            self._has_array_by_key[key] = bool(data)
        return self._has_array_by_key[key]

    def read_array(self, key: bytes) -> NDArray[Any]:
        """Return the array stored under `key`, which must have one."""
        return np.lib.format.read_array(io.BytesIO(self._read_value(key)))

    def write_array(self, key: bytes, array: NDArray[Any] | None) -> None:
        """Store `array` under `key`. None records that the input yields no features."""
        buffer = io.BytesIO()
        if array is not None:
            np.save(buffer, array, allow_pickle=False)
        data = buffer.getvalue()
        self._fetch_row(
            "REPLACE INTO features VALUES (?, ?)", key, data + _compute_checksum(key, data)
        )
        self._has_array_by_key[key] = bool(data)

    def _read_value(self, key: bytes) -> bytes:
        row = self._fetch_row("SELECT CAST(value AS BLOB) FROM features WHERE key = ?", key)
        return (row and row[0]) or b""

    def _read_size(self) -> int:
        query = (
            "SELECT (page_count - freelist_count) * page_size "
            "FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
        )
        return int(self._connection.execute(query).fetchone()[0])

    def _evict_entries(self) -> None:
        """Delete the least recently used entries of other runs, down to `max_bytes`."""
        if self._read_size() <= self._max_bytes:
            return
        # A run reads its entries on demand. This lock fails while any other connection is open.
        self._connection.executescript(
            "PRAGMA busy_timeout = 0; PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT"
        )
        query = "SELECT key FROM features LEFT JOIN usage USING (key) ORDER BY used_at"
        keys = [key for (key,) in self._connection.execute(query)]
        for key in keys:
            if key not in self._has_array_by_key:
                self._connection.execute("DELETE FROM usage WHERE key = ?", (key,))
                self._connection.execute("DELETE FROM features WHERE key = ?", (key,))
                if self._read_size() <= self._max_bytes:
                    return

    def _fetch_row(self, statement: str, *parameters: bytes) -> Any:
        try:
            return self._connection.execute(statement, parameters).fetchone()
        except sqlite3.DatabaseError as error:
            raise self._translate_error(error) from None

    def _translate_error(self, error: sqlite3.DatabaseError) -> GenretagError:
        return GenretagError(
            f"Cannot use the feature cache {self._path} ({error}). Free disk space in "
            "GENRETAG_HOME, or delete the cache."
        )


def _connect(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(path, timeout=60, isolation_level=None)


def _check_integrity(path: Path) -> bool:
    """Return whether the structure of the database at `path` is valid. Values have checksums."""
    with closing(_connect(path)) as connection:
        connection.text_factory = bytes
        try:
            connection.executescript(_SCHEMA)
            connection.execute("SELECT value, used_at FROM features JOIN usage USING (key) LIMIT 0")
            return bool(connection.execute("PRAGMA integrity_check(1)").fetchone()[0] == b"ok")
        except UnicodeDecodeError:  # the error message quotes a corrupt schema
            return False
        except sqlite3.DatabaseError as error:
            # SQLITE_ERROR reports an unknown column, or an invalid format number.
            codes = sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR
            if error.sqlite_errorcode & 0xFF in codes:
                return False
            raise


def _compute_checksum(key: bytes, data: bytes) -> bytes:
    return zlib.crc32(data, zlib.crc32(key)).to_bytes(CHECKSUM_BYTES)
