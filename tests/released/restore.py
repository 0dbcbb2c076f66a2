"""Restore the data that release 0.1.0 stored, without importing the code under test."""

import json
import lzma
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import psycopg

DATA_DIRECTORY = Path(__file__).parent / "data"
SQLITE_PREFIX = "sqlite:///"


def read_expected(name):
    return json.loads((DATA_DIRECTORY / f"{name}.json").read_text("utf-8"))


def extract_archive(name, output_directory):
    """Modification times are preserved, since audio fingerprints include them."""
    with tarfile.open(DATA_DIRECTORY / f"{name}.tar.xz") as archive:
        archive.extractall(output_directory, filter="data")
    return output_directory


def restore_catalog(url):
    """Load the released catalog into the empty database at `url`."""
    if url.startswith(SQLITE_PREFIX):
        database = lzma.decompress((DATA_DIRECTORY / "sqlite.db.xz").read_bytes())
        Path(url.removeprefix(SQLITE_PREFIX)).write_bytes(database)
    else:
        execute_sql(url, (DATA_DIRECTORY / "postgresql.sql").read_text("utf-8"))


def execute_sql(url, statement):
    """Execute and commit `statement`, and return its rows as dictionaries."""
    if url.startswith(SQLITE_PREFIX):
        connection = sqlite3.connect(url.removeprefix(SQLITE_PREFIX))
    else:
        connection = psycopg.connect(url)
    with closing(connection):
        cursor = connection.execute(statement)
        columns = [column[0] for column in cursor.description or ()]
        rows = [dict(zip(columns, row, strict=True)) for row in cursor] if columns else []
        connection.commit()
    return rows
