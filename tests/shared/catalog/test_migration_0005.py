"""The migration of a released catalog's label columns to the event log."""

import json
import shutil
import subprocess
import sys

from genretag.shared.catalog import Catalog
from genretag.shared.catalog.genres import count_labels
from genretag.shared.catalog.history import list_changes, read_song_history
from genretag.shared.catalog.results import read_results
from harness.deployment import write_table
from tests.released.restore import execute_sql, read_expected, restore_catalog

# Kills the process after the label columns are dropped, in the middle of the transaction.
INTERRUPTED_MIGRATION = """
import os, signal, sys
from sqlalchemy import Engine, event
from genretag.shared.catalog import Catalog

@event.listens_for(Engine, "before_cursor_execute")
def kill_process(connection, cursor, statement, *_):
    if "CREATE TABLE genretag_feed" in statement:
        os.kill(os.getpid(), signal.SIGKILL)

Catalog(sys.argv[1])
"""


def read_labels(catalog):
    return {result.id: [*result.labels] for result in read_results(catalog)}


def test_a_killed_migration_changes_nothing_and_the_next_converts_every_label(catalog_url):
    restore_catalog(catalog_url)
    songs = execute_sql(catalog_url, "SELECT * FROM genretag_songs ORDER BY number")
    process = subprocess.run([sys.executable, "-P", "-c", INTERRUPTED_MIGRATION, catalog_url])
    assert process.returncode == -9
    assert execute_sql(catalog_url, "SELECT * FROM genretag_songs ORDER BY number") == songs

    expected = read_expected(catalog_url.partition(":")[0])["export"]
    with Catalog(catalog_url) as catalog:
        assert read_labels(catalog) == {id: result["labels"] for id, result in expected.items()}
        for song in songs:
            values = (song["corrected_labels"], song["stated_labels"])
            events = read_song_history(catalog, song["id"])
            assert [[*event.genres] for event in events] == [json.loads(v) for v in values if v]
        assert read_song_history(catalog, "7")[0].labels == ("Blues",)  # it was parked
        assert [change.kind for change in list_changes(catalog, 10)] == ["migration"]
        assert count_labels(catalog)["Samba"] == 2


def test_reimporting_the_released_table_adds_no_event_and_then_owns_its_labels(
    catalog_url, empty_deployment, tmp_path
):
    restore_catalog(catalog_url)
    empty_deployment.configure(catalog_url=catalog_url)
    query = "SELECT id, title, stated_labels FROM genretag_songs WHERE id LIKE '%imported'"
    rows = [
        {
            "id": row["id"],
            "title": row["title"],
            "genres": ";".join(json.loads(row["stated_labels"])),
        }
        for row in execute_sql(catalog_url, query)
    ]
    assert len(rows) == 2
    with Catalog(catalog_url) as catalog:
        labels = read_labels(catalog)
        empty_deployment.run("import", write_table(tmp_path / "catalog.csv", rows))
        assert (read_labels(catalog), len(list_changes(catalog, 10))) == (labels, 1)
        rows = [row | {"genres": ""} for row in rows]
        empty_deployment.run("import", write_table(tmp_path / "catalog.csv", rows))
        assert read_labels(catalog) == labels | {"imported": []}
    feed = empty_deployment.read_results("export", "--since", "0")
    assert feed == empty_deployment.read_results()
    assert "cannot be undone" in empty_deployment.run("undo", 0, expected_status=2).stderr


def test_labels_follow_a_directory_renamed_before_the_first_sync_after_the_upgrade(
    catalog_url, empty_deployment, labelled_songs, tmp_path
):
    """The catalog is made current, and then given what schema 0003 knew of the file."""
    (album := tmp_path / "music/album").mkdir(parents=True)
    shutil.copy(labelled_songs[0].audio.location, album / "a.mp3")
    empty_deployment.configure(catalog_url=catalog_url)
    empty_deployment.run("sources", "add", "disk", album.parent)
    empty_deployment.run("label", "Jazz", album / "a.mp3")
    execute_sql(catalog_url, "UPDATE genretag_songs SET content_hash = substr(scan, 1, 16)")
    album.rename(album.with_name("renamed"))
    assert "(1 moved)" in empty_deployment.run("sources", "sync").stdout
    assert [result["labels"] for result in empty_deployment.read_results().values()] == [["Jazz"]]
