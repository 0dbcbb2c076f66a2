"""Imports and syncs bound their batches by text size."""

import sqlite3
from contextlib import closing

import pytest

from genretag.shared import batching
from genretag.shared.catalog import importer
from genretag.shared.catalog.import_options import ImportCounts
from genretag.shared.catalog.songs import read_songs
from genretag.shared.song import Song
from genretag.worker.connectors.config import SourceDefinition
from genretag.worker.connectors.external_database import ExternalDatabase

LYRICS = "ก" * 400


@pytest.fixture(autouse=True)
def small_limit(monkeypatch):
    monkeypatch.setattr(batching, "MAX_BATCH_CHARACTERS", 1000)


@pytest.fixture
def batch_sizes(monkeypatch):
    """The song count of each transaction of an import."""
    sizes, import_batch = [], importer.import_batch

    def record_size(batch, *arguments):
        sizes.append(len(batch))
        return import_batch(batch, *arguments)

    monkeypatch.setattr(importer, "import_batch", record_size)
    return sizes


def test_batch_ends_at_either_limit():
    batches = batching.split_into_batches([1, 1, 1, 5000, 999, 1, 7], 3, int)
    assert list(batches) == [[1, 1, 1], [5000], [999, 1], [7]]


@pytest.mark.parametrize("fields", [{"lyrics": LYRICS}, {"title": LYRICS}])
def test_import_is_batched_by_the_size_of_its_songs(catalog, batch_sizes, fields):
    songs = [Song(str(i), **fields) for i in range(7)]
    assert importer.import_songs(catalog, songs) == ImportCounts(added=7)
    assert (batch_sizes, list(read_songs(catalog))) == ([3, 3, 1], songs)


def test_import_is_batched_by_the_size_of_the_stored_songs(catalog, batch_sizes):
    importer.import_songs(catalog, [Song(str(i), lyrics=LYRICS) for i in range(7)])
    batch_sizes.clear()
    edits = [Song(str(i), title="t", given=frozenset({"title"})) for i in range(7)]
    assert importer.import_songs(catalog, edits) == ImportCounts(updated=7)
    assert batch_sizes == [3, 3, 1]
    assert {(song.title, song.lyrics) for song in read_songs(catalog)} == {("t", LYRICS)}


def test_external_table_is_paged_by_the_size_of_its_rows(tmp_path):
    rows, path = [(i, LYRICS) for i in range(7)], str(tmp_path / "external.db")
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("CREATE TABLE songs (id, lyrics)")
        connection.executemany("INSERT INTO songs VALUES (?, ?)", rows)
    definition = SourceDefinition(
        address=path, table="songs", columns={"id": "id", "lyrics": "lyrics"}
    )
    with ExternalDatabase(path, path) as database:
        assert list(database.iter_row_pages(definition, 5)) == [rows[:3], rows[3:6], rows[6:]]
