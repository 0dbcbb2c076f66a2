"""The response times of `genretag serve` on a catalog of a million songs.

python -m benchmarks.web TRACKS [sqlite] [postgresql]

The catalog is populated directly, with rows as large as a worker's. Titles have three words of
TRACKS' lyrics, or are Thai. One song in 50 is undecided, and one in 50 is labelled. All were tagged
in the last 15 minutes, which is the worst case for the throughput chart.
"""

import json
import os
import random
import statistics
import sys
import tempfile
import time
from itertools import batched

import httpx
from sqlalchemy import text

from benchmarks.common import load_songs, print_machine_info, print_row, time_call
from genretag.shared.catalog import Catalog, dialects, schema
from genretag.shared.catalog.label_edits import correct_labels
from genretag.shared.catalog.label_events import Change, ChangeKind
from genretag.shared.catalog.search_terms import build_search_terms
from genretag.shared.catalog.song_merge import SongRow
from genretag.shared.manifest import parse_manifest
from genretag.shared.models.serialization import STARTER_DIRECTORY
from harness.deployment import Deployment
from harness.servers import Postgres

SONG_COUNT, REPEAT_COUNT = 1_000_000, 10
GENRES = parse_manifest((STARTER_DIRECTORY / "manifest.json").read_bytes()).genres
THAI_WORDS = "รัก ฝน ทะเล คิดถึง หัวใจ บ้าน สาว คืน ดาว น้ำตา".split()
REQUESTS = {
    "The pages": ["/", "/review", "/changes", "/try", "/docs"],
    "Status, genre mix and accuracy": ["/api/status", "/api/genres", "/api/accuracy"],
    **{
        f"Review, `{queue}`": [f"/api/review?queue={queue}&editor=nok"]
        for queue in ("uncertain", "mislabeled", "audit")
    },
    "Review, by genre and language": ["/api/review?genre=Rock&language=th"],
    "Review, by artist": [
        "/api/review?queue=all&artist=artist+99999",
        "/api/review?queue=all&artist=a",
    ],
    **{
        f"Search, {label}": [f"/api/review?queue=all&q={words}" for words in queries]
        for label, queries in {
            "a rare word or none": ("99999", "zzzz"),
            "a frequent word or prefix": ("artist", "you", "a", "9"),
            "a frequent and a rare word": ("artist 99999",),
            "Thai": ("ทะเล", "คิดถึงหัวใจบ้าน", "ฝ"),
        }.items()
    },
    "Search, with a filter": ["/api/songs?q=you&status=failed", "/api/review?queue=labelled&q=you"],
    "Review, labelled and failed": ["/api/review?queue=labelled", "/api/review?queue=failed"],
    "Review, counts and details": ["/api/review/counts", "/api/review/song?id=999999"],
    "Review, with no match": ["/api/review?queue=all&language=fi"],
    "History and the change feed": ["/api/history", "/api/changes?since=0"],
    "An excerpt": ["/api/excerpt?id=999999"],
    "One song's tags; the last page of tags": ["/api/songs/999999", "/api/songs?after=999900"],
}


def store_songs(catalog, tracks, numbers):
    generator, track = random.Random(numbers[0]), tracks[0]
    words = [word for other in tracks for word in other.lyrics.split()]
    rows = [
        SongRow(
            *(number, str(number), track.audio.root, track.audio.key),
            title=" ".join(generator.choices(words, k=3))
            if number % 3
            else "".join(generator.choices(THAI_WORDS, k=3)),
            artist=f"Artist {number // 10}",
            artist_key=f"artist{number // 10}",
            lyrics=track.lyrics[:200],
        )
        for number in numbers
    ]
    terms_by_song = {row.number: build_search_terms(*row.search_fields) for row in rows}

    def insert_rows(connection):
        catalog.dialect.upsert_rows(connection, schema.songs, rows)
        catalog.dialect.text_index.store_terms(connection, terms_by_song)

    catalog.run_transaction(insert_rows)


def populate_catalog(catalog, tracks):
    for numbers in batched(range(1, SONG_COUNT + 1), 20_000):
        store_songs(catalog, tracks, numbers)
    genre = " ".join(f"WHEN {i} THEN '[\"{genre}\"]'" for i, genre in enumerate(GENRES))
    values = {
        "scores": json.dumps({genre: 0.1234 - i / 1e4 for i, genre in enumerate(GENRES)}),
        "now": time.time(),
    }
    statements = [
        f"""INSERT INTO genretag_results (song, status, model, model_digest, tagged_at, language,
        used, predicted, scores, review_priority)
        SELECT number, CASE number % 50 WHEN 0 THEN 'undecided' ELSE 'tagged' END, 'starter',
        '{"0" * 64}', :now - 500 + number / 2000.0,
        CASE number % 3 WHEN 0 THEN 'th' ELSE 'pt' END, '["audio"]',
        CASE WHEN number % 50 = 0 THEN '[]' ELSE CASE number % 10 {genre} END END,
        :scores, number % 997 / 997.0 FROM genretag_songs""",
        f"UPDATE genretag_meta SET value = '{SONG_COUNT}' WHERE key = 'songs'",
    ]
    if isinstance(catalog.dialect, dialects.PostgresDialect):  # as autovacuum soon would
        statements.append("ANALYZE")
    for statement in statements:
        parameters = {name: value for name, value in values.items() if f":{name}" in statement}
        catalog.execute(text(statement).bindparams(**parameters))
    correct_labels(catalog, range(25, SONG_COUNT, 50), [GENRES[1]], Change(ChangeKind.LABEL))


def measure_latencies(deployment, tracks):
    with Catalog(deployment.settings.catalog_url) as catalog:
        populate_catalog(catalog, tracks)
    os.sync()  # flush the catalog, so that its writes are not timed
    client = httpx.Client(base_url=deployment.serve(), timeout=60)

    def time_request(path, method="GET", **options):
        time.sleep(0.05)
        return time_call(lambda: client.request(method, path, **options).raise_for_status())

    first_count_seconds = sum(
        map(
            time_request,
            ("/api/status", "/api/genres", "/api/review/counts", "/api/review?queue=mislabeled"),
        )
    )
    for label, paths in reversed(REQUESTS.items()):
        report_latencies(label, [time_request(path) for path in paths for _ in range(REPEAT_COUNT)])
    labels = ({"id": str(i), "genres": ["Pop"]} for i in range(1, REPEAT_COUNT + 1))
    report_latencies(
        "Saving a correction", [time_request("/api/labels", "PUT", json=body) for body in labels]
    )
    print(f"The first counts and `mislabeled` after a start take {first_count_seconds:.1f} s.\n")


def report_latencies(label, latencies):
    print_row(
        label, f"{1000 * statistics.median(latencies):.0f} ms", f"{1000 * max(latencies):.0f} ms"
    )


def main(tracks, *databases):
    print_machine_info()
    for database in databases or ("sqlite", "postgresql"):
        print_row(database, "Median", "Slowest")
        with (
            tempfile.TemporaryDirectory() as home,
            Deployment(home) as deployment,
            Postgres() as postgres,
        ):
            if database == "postgresql":
                deployment.configure(catalog_url=postgres.create_database())
            measure_latencies(deployment, load_songs(tracks))


if __name__ == "__main__":
    main(*sys.argv[1:])
