"""The migration of a released catalog to reason codes and shared artist keys."""

from sqlalchemy import select

from genretag.shared.catalog import Catalog, schema
from genretag.shared.catalog.results import read_results
from genretag.shared.taxonomy import compute_genre_key
from tests.released.restore import execute_sql, restore_catalog

EXPECTED_CODES = {
    "the audio file is missing": "missing",
    "the audio file is missing; no genre scored high enough": "missing",
    "the audio file is empty": "empty",
    "the audio file is unreadable: it holds no audio stream": "unreadable",
    "the audio file is over 20 GB": "too_large",
    "the lyrics are longer than 100,000 characters": "too_large",
    "the song crashed the decoder 3 times": "decoder_died",
    "the song hung the decoder 3 times": "decoder_died",
    "a worker died 3 times under this song": "worker_died",
    "the audio is silent; the model knows too few words of the lyrics": "silent",
    "the audio is shorter than 3 s": "too_short",
    "the model knows too few words of the lyrics": "unknown_words",
    "the song has no audio, which this model needs": "no_input",
    "no genre scored high enough": "low_score",
    "the audio file is archived": "other",
}
EXPECTED_ARTIST_KEYS = {
    "João FEAT. Ana": "joao",
    "João (ft. Ana)": "joao",
    "João part. Ana": "joao",
    "João featuring Ana": "joao",
    "Little Feat": "littlefeat",
    "Various Artists": "variousartists",
}
FIRST_NUMBER = 1000


def test_reason_codes_are_backfilled_and_dependent_views_survive(catalog_url):
    restore_catalog(catalog_url)
    for number, reason in enumerate(EXPECTED_CODES, start=FIRST_NUMBER):
        execute_sql(
            catalog_url, f"INSERT INTO genretag_songs (number, id) VALUES ({number}, 'n{number}')"
        )
        execute_sql(
            catalog_url,
            "INSERT INTO genretag_results (song, status, model, model_digest, tagged_at, used, "
            f"predicted, reason) VALUES ({number}, 'failed', 'v1', 'x', 0, '[]', '[]', '{reason}')",
        )
    execute_sql(catalog_url, "CREATE VIEW user_view AS SELECT id, genre FROM genretag_tags")

    with Catalog(catalog_url) as catalog:
        results = list(read_results(catalog))
    codes = {result.reason: result.reason_code for result in results}
    assert codes.items() >= (EXPECTED_CODES | {None: None}).items()
    view_rows = execute_sql(catalog_url, "SELECT reason, reason_code FROM genretag_tags")
    assert {row["reason"]: row["reason_code"] for row in view_rows} == codes
    assert len(execute_sql(catalog_url, "SELECT * FROM user_view")) == len(results)


def test_artist_keys_are_recomputed(catalog_url):
    restore_catalog(catalog_url)
    for number, artist in enumerate(EXPECTED_ARTIST_KEYS, start=FIRST_NUMBER):
        execute_sql(
            catalog_url,
            "INSERT INTO genretag_songs (number, id, artist, artist_key) "
            f"VALUES ({number}, 'n{number}', '{artist}', '{compute_genre_key(artist)}')",
        )
    with Catalog(catalog_url) as catalog:
        keys = catalog.fetch_mapping(select(schema.songs.c.artist, schema.songs.c.artist_key))
    assert keys.items() >= EXPECTED_ARTIST_KEYS.items()
