"""The label log with a million songs, each of which has a label.

python -m benchmarks.labels TRACKS [--songs 1000000] [--database postgresql sqlite]

The migration starts from the same rows, converted to schema 0003, and is killed once on the way.
"""

import argparse
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import httpx
from alembic import command
from alembic.config import Config
from sqlalchemy import text

from benchmarks.common import load_songs, measure_command, print_machine_info, print_row, time_call
from benchmarks.scale import write_catalog_table
from genretag.shared.catalog import Catalog, migrations, schema
from genretag.shared.catalog.history import read_song_history
from harness.deployment import Deployment
from harness.servers import Postgres

REQUEST_COUNT = 30
KILL_AFTER_SECONDS = 8
RELEASED_COLUMNS = (
    "number, id, audio_root, audio_key, audio_fingerprint, lyrics_fingerprint, language, labels, "
    "artist, title, lyrics, artist_key"
)


def count_events(catalog):
    return catalog.fetch_scalar(text("SELECT count(*) FROM genretag_label_events"))


def print_command(deployment, label, *arguments):
    seconds, megabytes = measure_command(deployment, *arguments)
    print_row(label, f"{seconds:.1f} s, {megabytes:.0f} MB")


def print_latency(label, function, arguments):
    milliseconds = [1000 * time_call(function, argument) for argument in arguments]
    print_row(label, f"{statistics.median(milliseconds):.0f} ms; {max(milliseconds):.0f} ms")


def measure_requests(deployment, catalog, song_count):
    ids = [f"{i * song_count // REQUEST_COUNT:08}" for i in range(REQUEST_COUNT)]
    with httpx.Client(base_url=deployment.serve(), trust_env=False, timeout=60) as client:
        client.get("/api/genres").raise_for_status()  # waits for the counts that start with it
        client.get("/api/status").raise_for_status()
        cursors = ["0"]

        def read_page(_):
            page = client.get("/api/changes", params={"since": cursors[-1]}).json()
            assert len(page["songs"]) == 500
            cursors.append(page["cursor"])

        def save_label(id):
            client.put("/api/labels", json={"id": id, "genres": ["Jazz"]}).raise_for_status()

        print_latency("A page of 500 from the feed", read_page, ids)
        print_latency("A save", save_label, ids)
    deployment.services[-1].stop()
    print_latency("One song's history", lambda id: read_song_history(catalog, id), ids)
    print_command(deployment, "`history ID`, a whole process", "history", ids[1])
    print_command(deployment, "`label --artist`, likewise", "label", "Funk", "--artist", "Artist 7")


def convert_to_released_schema(connection):
    """Replace the catalog with one of schema 0003 that has the same songs and labels."""
    connection.execute(text("DROP VIEW genretag_tags"))
    first_labels = "(SELECT labels FROM genretag_label_events WHERE song = number AND revision = 1)"
    columns = RELEASED_COLUMNS.replace("labels", f"{first_labels} AS labels")
    connection.execute(text(f"CREATE TABLE copied AS SELECT {columns} FROM genretag_songs"))
    schema.metadata.drop_all(connection)
    connection.execute(text("DROP TABLE genretag_search"))
    connection.execute(text(f"DROP TABLE {schema.VERSION_TABLE}"))
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(migrations.__file__).parent))
    command.upgrade(config, "0003")
    for statement in (
        f"INSERT INTO genretag_songs ({RELEASED_COLUMNS}, stated_labels, corrected_labels) "
        "SELECT *, labels, CASE WHEN number % 100 = 0 THEN labels END FROM copied",
        "INSERT INTO genretag_results (song, status, model, model_digest, tagged_at, used, "
        "predicted) SELECT number, 'tagged', 'v1', 'x', 0, '[]', labels FROM copied",
        "DROP TABLE copied",
    ):
        connection.execute(text(statement))


def measure_migration(deployment, catalog, song_count):
    catalog.run_transaction(convert_to_released_schema)
    process = subprocess.Popen(["genretag", "history"], env=deployment.environment)
    time.sleep(KILL_AFTER_SECONDS * song_count / 1_000_000)
    process.kill()
    assert process.wait() == -9, "the migration finished before it was killed"
    print_command(deployment, "The migration, after one that was killed", "history")
    assert count_events(catalog) == song_count + song_count // 100


def measure_database(catalog_url, home, table_path, song_count):
    with Deployment(home, catalog_url=catalog_url) as deployment, Catalog(catalog_url) as catalog:
        print_command(deployment, "`import`", "import", table_path)
        assert count_events(catalog) == song_count
        print_command(deployment, "`import` of the same table", "import", table_path)
        print_row("Events that it added", count_events(catalog) - song_count)
        measure_requests(deployment, catalog, song_count)
        print_command(deployment, "`undo` of the import", "undo", 1)
        measure_migration(deployment, catalog, song_count)


def main(tracks, songs, database):
    print_machine_info()
    with tempfile.TemporaryDirectory() as directory:
        home = Path(directory)
        table_path = write_catalog_table(home, load_songs(tracks), songs, has_labels=True)
        if "sqlite" in database:
            print("\nSQLite")
            measure_database(f"sqlite:///{home}/catalog.db", home, table_path, songs)
        if "postgresql" in database:
            print("\nPostgreSQL")
            with Postgres() as postgres:
                measure_database(postgres.create_database(), home, table_path, songs)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tracks")
    parser.add_argument("--songs", type=int, default=1_000_000)
    parser.add_argument("--database", nargs="+", default=["postgresql", "sqlite"])
    main(**vars(parser.parse_args()))
