"""Catalogs of schema 0003, written by release 0.1.0, open without loss on both databases.

These tests use only documented interfaces. `generate.py` shows how each song reached its state.
"""

import json
import re
import shutil

import httpx
import pytest

from tests.released.comparison import (
    assert_equivalent_result,
    assert_same_export,
    select_released_keys,
)
from tests.released.restore import execute_sql, read_expected, restore_catalog

EXPECTED_LABELS = {
    "imported": ["Lukthung", "Pop", "Thai Country"],
    "no-input": ["Hip Hop"],
    "/music/tagged/เพลง.mp3": ["Mor Lam", "Thai Country"],
    "corrected": ["Forró", "Música Brasileira"],
    "corrected-over-imported": ["Metal", "Punk"],
    "3": ["Samba", "Música Brasileira"],  # stated by the connected source
    "4": ["Punk"],  # edited in the write-back column
    "5": ["Mor Lam", "Thai Country"],  # corrected
    "6": ["Samba", "Música Brasileira"],  # corrected over a stated label
    "9": ["Jazz"],  # in the write-back column before write-back ran
}


@pytest.fixture
def expected(catalog_url):
    return read_expected(catalog_url.partition(":")[0])


@pytest.fixture
def released_deployment(empty_deployment, catalog_url, released_registry, music_directory):
    restore_catalog(catalog_url)
    empty_deployment.configure(
        catalog_url=catalog_url,
        models_url=released_registry,
        root_map=json.dumps({"/music": str(music_directory)}),
        device="cpu",
        decoders=1,
    )
    return empty_deployment


def get_labels(results):
    return {song_id: result["labels"] for song_id, result in results.items() if result["labels"]}


def read_write_back_column(catalog_url):
    return {row["id"]: row["tag"] for row in execute_sql(catalog_url, "SELECT id, tag FROM tracks")}


def split_words(table_row):
    return re.findall(r"[^\s,|│]+", table_row)


def delete_embedded_audio(music_directory):
    """Delete the roots whose songs all have stored embeddings, as if they were unmounted."""
    for root in ("library", "tagged", "tracks"):
        shutil.rmtree(music_directory / root)


def test_commands_and_view_report_the_released_state(released_deployment, catalog_url, expected):
    results = released_deployment.read_results()
    assert_same_export(results, expected["export"])
    assert get_labels(results) == EXPECTED_LABELS
    assert (
        select_released_keys(released_deployment.read_status(), expected["status"])
        == expected["status"]
    )

    sources = json.loads(released_deployment.run("sources", "list", "--json").stdout)
    assert select_released_keys(sources, expected["sources"]) == expected["sources"]

    genre_rows = list(map(split_words, released_deployment.run("genres").stdout.splitlines()))
    assert [row for row in map(split_words, expected["genres"]) if row not in genre_rows] == []

    view_rows = execute_sql(catalog_url, "SELECT * FROM genretag_tags")
    assert sorted(row["id"] for row in view_rows) == sorted(expected["export"])
    for row in view_rows:
        result = expected["export"][row["id"]]
        for column in ("genres", "predicted", "labels", "scores"):
            value = row[column]
            assert (json.loads(value) if isinstance(value, str) else value) == result[column]
        for column in ("status", "source", "language", "model", "reason"):
            assert row[column] == result[column]
        assert row["genre"] == next(iter(result["genres"]), None)
        assert bool(row["tagged_at"]) == bool(result["model"])


def test_sync_changes_nothing_until_the_parked_song_returns(
    released_deployment, catalog_url, expected
):
    cells = read_write_back_column(catalog_url)
    assert cells[2] == "; ".join(expected["export"]["2"]["predicted"])
    released_deployment.run("sources", "sync")
    assert_same_export(released_deployment.read_results(), expected["export"])
    assert read_write_back_column(catalog_url) == cells

    execute_sql(catalog_url, "INSERT INTO tracks VALUES (7, '2.mp3', 'Parked', 'Pop', NULL)")
    released_deployment.run("sources", "sync")
    assert get_labels(released_deployment.read_results()) == EXPECTED_LABELS | {"7": ["Blues"]}


def test_labels_under_corrections_and_aliases_are_preserved(released_deployment, tmp_path):
    address = released_deployment.serve()
    for song_id in ("corrected", "corrected-over-imported", "6"):
        body = {"id": song_id, "genres": []}
        httpx.put(f"{address}/api/labels", json=body, trust_env=False).raise_for_status()
    genre_list = tmp_path / "genres.csv"
    genre_list.write_text("genre,aliases\nCountry,ลูกทุ่ง\n", "utf-8")
    released_deployment.run("genres", genre_list)

    labels = get_labels(released_deployment.read_results())
    assert "corrected" not in labels
    assert labels["corrected-over-imported"] == ["Hip Hop"]
    assert labels["6"] == ["Pop"]
    assert labels["imported"] == ["Country", "Pop"]


def test_jobs_in_every_state_run_and_reuse_embeddings(
    released_deployment, music_directory, expected
):
    assert all(expected["status"]["backlog"]["jobs"].values())
    delete_embedded_audio(music_directory)
    released_deployment.run("run")
    results = released_deployment.read_results()
    assert list(results) == list(expected["export_after_run"])
    for song_id, expected_result in expected["export_after_run"].items():
        assert_equivalent_result(results[song_id], expected_result)
    assert not any(released_deployment.read_status()["backlog"]["jobs"].values())


def test_current_starter_reuses_embeddings_and_updates_written_predictions(
    released_deployment, starter_registry, music_directory, catalog_url, expected
):
    cells = read_write_back_column(catalog_url)
    delete_embedded_audio(music_directory)
    released_deployment.configure(models_url=starter_registry)
    # The starter ignores lyrics, so "corrupt-with-lyrics" fails. Unmounted audio would give 2.
    released_deployment.run("run", "--stale", expected_status=1)

    results = released_deployment.read_results()
    for song_id in ("imported", "007", "/music/tagged/เพลง.mp3", "2"):
        assert expected["export"][song_id]["model"] == "v2"
        assert (results[song_id]["model"], results[song_id]["used"]) == ("v1", ["audio"])
    assert get_labels(results) == EXPECTED_LABELS
    updated_cells = read_write_back_column(catalog_url)
    assert cells[2] != updated_cells[2] == "; ".join(results["2"]["predicted"])
    assert (updated_cells[4], updated_cells[9]) == ("Punk", "Jazz")
