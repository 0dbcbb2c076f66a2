"""The cost of context, the review queues and the label commands with a million tagged songs.

python -m benchmarks.context_scale [--songs 1000000] [--database postgresql sqlite]

Songs have the starter's 14 genres and an embedding. One artist has a twentieth of the songs, and
each other artist has 12.
"""

import argparse
import gc
import json
import tempfile
from pathlib import Path

import numpy as np
from sqlalchemy import text

from benchmarks.common import measure_command, print_machine_info, print_row, time_call
from genretag.cli.main import GC_THRESHOLDS
from genretag.shared.catalog import Catalog
from genretag.shared.catalog.change_feed import read_feed_page, read_last_position
from genretag.shared.catalog.context import refresh_siblings
from genretag.shared.catalog.label_edits import correct_labels
from genretag.shared.catalog.label_events import Change, ChangeKind
from genretag.shared.manifest import parse_manifest
from genretag.shared.models.serialization import STARTER_DIRECTORY
from genretag.shared.review.queues import ReviewQueue, read_review_queue
from harness.deployment import Deployment, write_table
from harness.servers import Postgres

SCORE_VARIANT_COUNT = 997
SEED_STATEMENTS = (
    """INSERT INTO genretag_songs (number, id, artist, artist_key, album)
    WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < :song_count)
    SELECT i, 'song ' || i, a, a, 'album' || (i / 12) FROM (
        SELECT i, CASE WHEN i % 20 = 0 THEN 'large' ELSE 'artist' || (i / 12) END AS a FROM n
    ) named""",
    """INSERT INTO genretag_results
    (song, status, model, model_digest, tagged_at, used, predicted, scores)
    SELECT number, 'tagged', 'starter', 'x', 0, '["audio"]', '[]', scores
    FROM genretag_songs JOIN variants ON variant = number % :variant_count ORDER BY number""",
    "INSERT INTO genretag_embeddings SELECT number, 'x', :embedding FROM genretag_songs",
    "INSERT INTO genretag_context_models VALUES ('x', :manifest)",
    "INSERT INTO genretag_dirty_artists SELECT DISTINCT artist_key FROM genretag_songs",
    "ANALYZE",
)


def seed_catalog(catalog, song_count):
    manifest = (STARTER_DIRECTORY / "manifest.json").read_text()
    genres = parse_manifest(manifest.encode()).genres
    scores = np.random.default_rng(0).dirichlet(np.ones(len(genres)), SCORE_VARIANT_COUNT).round(4)
    variants = [
        {"variant": index, "scores": json.dumps(dict(zip(genres, row, strict=True)))}
        for index, row in enumerate(scores.tolist())
    ]
    values = {"song_count": song_count, "variant_count": len(variants), "manifest": manifest}

    def insert_rows(connection):
        connection.execute(text("CREATE TABLE variants (variant integer PRIMARY KEY, scores text)"))
        connection.execute(text("INSERT INTO variants VALUES (:variant, :scores)"), variants)
        for statement in SEED_STATEMENTS:
            connection.execute(text(statement), values | {"embedding": bytes(400)})

    catalog.run_transaction(insert_rows)


def save_label(catalog, numbers):
    correct_labels(catalog, numbers, ["Jazz"], Change(ChangeKind.API))
    assert refresh_siblings(catalog, numbers)


def measure_commands(deployment, catalog, song_count):
    """Time whole processes, after labelling a fiftieth of the songs from a table."""
    rows = ({"id": f"song {n}", "genres": "Rock"} for n in range(3, song_count, 50))
    table = write_table(deployment.home / "labels.csv", rows)
    cursor = read_feed_page(catalog, read_last_position(catalog) - 1, 1).cursor
    commands = [
        ["label", "Blues", "song 2"],
        ["label", "Blues", "--artist", "artist3"],
        ["label", "Blues", "--album", "album4", "--force"],
        ["undo", 1],
        ["export", "--since", cursor],
        ["import", table, "--dry-run"],
        ["import", table],
        ["history"],
        ["conflicts"],
        *(["review", "--queue", queue] for queue in ReviewQueue),
        ["evaluate"],
    ]
    for arguments in commands:
        seconds, megabytes = measure_command(deployment, *arguments)
        print_row(f"`{' '.join(map(str, arguments))}`", f"{seconds:.1f} s, {megabytes:.0f} MB")


def measure_database(catalog_url, home, song_count):
    with Deployment(home, catalog_url=catalog_url) as deployment, Catalog(catalog_url) as catalog:
        seed_catalog(catalog, song_count)
        seconds, megabytes = measure_command(deployment, "review", "--queue", "audit")
        print_row("Recomputing every artist", f"{seconds:.0f} s, {megabytes:.0f} MB")
        for number in range(25, min(song_count, 1001), 20):
            save_label(catalog, [number])
        for label, number in (("12 songs", 1), (f"{song_count // 20:,} songs", 20)):
            seconds = time_call(save_label, catalog, [number])
            print_row(f"A save, until the artist's {label} have it", f"{seconds:.2f} s")
        for queue in ReviewQueue:
            seconds = time_call(read_review_queue, deployment.settings, catalog, queue, 50)
            print_row(f"The first 50 of `{queue}`", f"{1000 * seconds:.0f} ms")
        measure_commands(deployment, catalog, song_count)


def main(songs, database):
    print_machine_info()
    gc.set_threshold(*GC_THRESHOLDS)
    with tempfile.TemporaryDirectory() as directory:
        home = Path(directory)
        if "sqlite" in database:
            print("\nSQLite")
            measure_database(f"sqlite:///{home}/catalog.db", home, songs)
        if "postgresql" in database:
            print("\nPostgreSQL")
            with Postgres() as postgres:
                measure_database(postgres.create_database(), home, songs)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--songs", type=int, default=1_000_000)
    parser.add_argument("--database", nargs="+", default=["postgresql", "sqlite"])
    main(**vars(parser.parse_args()))
