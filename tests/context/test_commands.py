"""Context, the review queues and the catalog's accuracy, through the commands."""

import csv
import json
import shutil
from contextlib import closing
from dataclasses import replace

import httpx
import numpy as np
import pytest
from fastapi.testclient import TestClient
from playwright.sync_api import expect

from genretag.shared.catalog import Catalog
from genretag.shared.models import Registry
from genretag.web import label_scoring
from genretag.web.api import labels
from genretag.web.app import create_app
from genretag.web.dependencies import Services
from harness.deployment import Deployment, write_table
from harness.servers import wait_until
from tests.trainer.synthetic_songs import generate_songs, train_version

TRAINING_SONGS = generate_songs(270, signal_rate=0.06)
NEW_SONGS = generate_songs(90, signal_rate=0.06, seed=1)
WRONG_IDS = {"0-0", "0-1"}


def write_songs(path, songs):
    rows = (
        {"id": s.id, "artist": s.artist, "lyrics": s.lyrics, "genres": ";".join(s.labels)}
        for s in songs
    )
    return write_table(path, rows)


def read_json_lines(process):
    return [json.loads(line) for line in process.stdout.splitlines()]


def count_hits(results, key):
    scores = {result["id"]: result[key] for result in results}
    return sum(max(scores[s.id], key=scores[s.id].get) == s.labels[0] for s in NEW_SONGS)


@pytest.fixture(scope="module")
def tagged_home(tmp_path_factory):
    """A tagged catalog. The version was trained on its labels, two of which are wrong."""
    songs = [replace(s, labels=("C",)) if s.id in WRONG_IDS else s for s in TRAINING_SONGS]
    with Deployment(tmp_path_factory.mktemp("context"), decoders=1) as deployment:
        version, registry = train_version(songs), Registry(deployment.settings.models_url)
        name = registry.publish_version(version.manifest, version.files)
        registry.promote_version(registry.fetch_version(name))
        songs += [replace(song, labels=()) for song in NEW_SONGS]
        deployment.run("run", write_songs(deployment.home / "songs.csv", songs))
    return deployment.home


@pytest.fixture
def deployment(tagged_home, tmp_path):
    with Deployment(shutil.copytree(tagged_home, tmp_path / "home"), decoders=1) as deployment:
        yield deployment


def test_tag_and_run_agree_and_context_removes_errors(deployment):
    table = deployment.home / "songs.csv"
    tagged = read_json_lines(deployment.run("tag", table, "--format", "jsonl"))
    exported = read_json_lines(deployment.run("export"))
    assert [result | {"label_revision": None} for result in exported] == tagged
    assert count_hits(tagged, "scores") > count_hits(tagged, "raw_scores")
    alone = read_json_lines(deployment.run("tag", table, "--format", "jsonl", "--no-context"))
    assert [(r["scores"], r["context"]) for r in alone] == [(r["raw_scores"], None) for r in tagged]


def test_mislabeled_finds_labels_that_the_model_was_trained_on(deployment):
    process = deployment.run("review", "--queue", "mislabeled", "--limit", 5, "--format", "jsonl")
    assert {row["id"] for row in read_json_lines(process)} >= WRONG_IDS
    deployment.run("label", "C", "0-0")  # an editor confirms the label
    process = deployment.run("review", "--queue", "mislabeled", "--limit", 5, "--format", "jsonl")
    assert {row["id"] for row in read_json_lines(process)} & WRONG_IDS == {"0-1"}


def test_evaluate_counts_imported_and_audited_labels_but_not_uncertain_ones(deployment):
    def read_queue(queue):
        process = deployment.run("review", "--queue", queue, "--limit", 4, "--format", "csv")
        return [row["id"] for row in csv.DictReader(process.stdout.splitlines())]

    audited_ids = read_queue("audit")
    uncertain_ids = {*read_queue("uncertain")} - {*audited_ids}
    sheet = [{"id": id, "genres": "A"} for id in uncertain_ids]
    deployment.run("import", write_table(deployment.home / "sheet.csv", sheet))
    deployment.run("label", "Frevo", *audited_ids)
    metrics = json.loads(deployment.run("evaluate", "--json").stdout)
    assert "need more labels: " in deployment.run("evaluate").stdout
    assert (metrics["songs"], metrics["audited"]) == (len(TRAINING_SONGS) + 4, 4)
    assert metrics["top1"] < 0.99  # the stored scores of training songs are all right
    assert "Frevo" in metrics["needs_labels"]
    for values in metrics["genres"].values():
        low, high = values["precision_interval"]
        assert 0 < low < values["precision"] <= high


def test_overview_shows_the_precision_that_evaluate_prints(deployment, page):
    metrics, url = json.loads(deployment.run("evaluate", "--json").stdout), deployment.serve()
    page.goto(url)
    expected = f"{metrics['tag_precision']:.0%} of tags are right"
    expect(page.locator("#accuracy")).to_contain_text(expected, timeout=30_000)
    accuracy = httpx.get(f"{url}/api/accuracy").json()
    assert accuracy["precision"] == pytest.approx(metrics["tag_precision"], abs=1e-3)
    assert accuracy["songs"] == metrics["songs"]
    assert 0.5 < accuracy["coverage"] < 1


def test_a_worker_applies_context_and_a_save_reaches_siblings(deployment, redis):
    deployment.configure(broker_url=redis.url)
    client = httpx.Client(base_url=deployment.serve(), trust_env=False)
    lyrics = [song.lyrics for song in NEW_SONGS[::3][:3]]
    songs = [{"id": f"n{i}", "artist": "New", "lyrics": text} for i, text in enumerate(lyrics)]
    deployment.start("worker")
    client.post("/api/songs", json={"songs": songs}).raise_for_status()

    def read_sibling():
        return client.get("/api/songs", params={"id": "n2"}).json()["songs"][0]

    wait_until(lambda: read_sibling()["context"], "the worker to apply context")
    deployment.services[-1].stop()
    previous_score = read_sibling()["scores"]["B"]
    client.put("/api/labels", json={"id": "n0", "genres": ["B"]}).raise_for_status()
    wait_until(lambda: read_sibling()["context"]["artist_labels"] == 1, "the label to count")
    assert read_sibling()["scores"]["B"] > previous_score
    body = {"songs": [{"id": "n1", "label_revision": 0}], "genres": ["B"]}
    change = client.post("/api/review/labels", json=body).json()["change"]
    assert read_sibling()["predicted"] == ["B"]
    client.post(f"/api/history/{change}/undo", json={}).raise_for_status()
    wait_until(lambda: read_sibling()["context"]["artist_labels"] == 1, "the undo to count")
    mislabeled = client.get("/api/review", params={"queue": "mislabeled"}).json()["songs"]
    assert {song["id"] for song in mislabeled} >= WRONG_IDS
    client.close()


def test_a_save_on_a_large_artist_updates_its_siblings_after_the_response(deployment, monkeypatch):
    monkeypatch.setattr(labels, "MAX_SIBLINGS", 1)
    song, sibling, *_ = (other for other in NEW_SONGS if other.artist == NEW_SONGS[0].artist)
    with TestClient(create_app(Services(deployment.settings)), "http://127.0.0.1") as client:
        body = {"songs": [{"id": song.id, "label_revision": 0}], "genres": ["B"]}
        response = client.post("/api/review/labels", json=body).json()
        assert (response["changed_ids"], response["siblings_pending"]) == ([song.id], True)
        assert client.get(f"/api/songs/{sibling.id}").json()["context"]["artist_labels"] == 1


def test_many_labels_are_scored_equally_in_a_child_process(deployment, monkeypatch):
    settings = deployment.settings
    with (
        Catalog(settings.catalog_url) as catalog,
        closing(label_scoring.LabelScorer(settings, catalog)) as scorer,
    ):
        expected = scorer.list_mislabeled_songs(), scorer.measure_accuracy()
        assert all(expected)
        monkeypatch.setattr(label_scoring, "MAX_INLINE_SONGS", 1)
        monkeypatch.setattr(label_scoring, "HeldOutScorer", None)  # only the child has it
        assert (scorer.list_mislabeled_songs(), scorer.measure_accuracy()) == expected


def test_training_gives_little_weight_to_artists_that_say_nothing():
    generator = np.random.default_rng(0)
    songs = [replace(s, artist=f"{generator.integers(30)}") for s in TRAINING_SONGS]
    with_context, alone = (train_version(songs, context=x).manifest for x in (True, False))
    assert alone.context is None
    assert with_context.scores["pr_auc"] > alone.scores["pr_auc"] - 0.02
