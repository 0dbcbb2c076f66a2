"""Promotion, rollback and the comparison of versions."""

import json
import random
import shutil
from dataclasses import replace

from genretag.cli.promotion import _describe_retag_time
from genretag.shared.catalog import Catalog
from genretag.shared.catalog.importer import import_songs
from genretag.shared.models import Registry
from genretag.shared.result import Result
from genretag.trainer.data.splits import hash_song_artist, is_held_out
from genretag.trainer.evaluation.version_diff import diff_results
from genretag.trainer.train import train_model
from genretag.worker import Client
from harness.servers import wait_until


def read_result_models(deployment):
    return {result["model"] for result in deployment.read_results().values()}


def test_promotion_and_rollback_retag_without_a_restart_or_the_audio(
    broker_deployment, sample_directory, tmp_path
):
    shutil.copytree(sample_directory, tmp_path / "library")
    broker_deployment.run("import", tmp_path / "library/new.csv")
    worker = broker_deployment.start("worker")
    broker_deployment.run("enqueue", "--wait")
    initial_results = broker_deployment.read_results()
    shutil.rmtree(tmp_path / "library")

    changes = json.loads(broker_deployment.run("models", "diff", "v1", "v2", "--json").stdout)
    assert changes["languages"] == {code: {"songs": 4, "changed": 0} for code in ("en", "pt", "th")}
    output = broker_deployment.run("models", "promote", "v2", "--retag").stdout
    assert "Of 12 sampled songs, v2 tags 12 and v1 12" in output
    assert "Stale: 12 songs. Retagging would take about" in output
    assert "Queued 12 songs." in output
    wait_until(lambda: read_result_models(broker_deployment) == {"v2"}, "the retag")

    assert "Queued 12 songs that v2 tagged" in broker_deployment.run("models", "rollback").stdout
    wait_until(lambda: read_result_models(broker_deployment) == {"v1"}, "the retag")
    assert [r["predicted"] for r in broker_deployment.read_results().values()] == [
        r["predicted"] for r in initial_results.values()
    ]
    assert worker.get_metric("genretag_stage_seconds_count", stage="decode") == 12
    assert worker.get_metric("genretag_songs_total", outcome="tagged") == 36


def test_invalid_version_is_rejected_and_the_previous_one_keeps_serving(
    broker_deployment, sample_directory
):
    models_directory = broker_deployment.home / "models"
    for name in ("v3", "v4", "v5"):
        shutil.copytree(models_directory / "v2", models_directory / name)
    (models_directory / "v3/head.safetensors").write_bytes(b"corrupt")
    (models_directory / "v4/manifest.json").unlink()
    (models_directory / "v5/manifest.json").write_text('{"format": 99}')
    assert (
        "SHA-256"
        in broker_deployment.run("models", "promote", "v3", "--force", expected_status=2).stderr
    )

    worker = broker_deployment.start("worker")
    for count, name in enumerate(("v3", "v4", "v5"), start=1):
        (models_directory / "next").write_text(json.dumps({"history": ["v1", name]}))
        (models_directory / "next").replace(models_directory / "production.json")
        wait_until(
            lambda n=count: worker.get_metric("genretag_model_load_failures_total") >= n, name
        )
    broker_deployment.run("import", sample_directory / "new.csv")
    broker_deployment.run("enqueue", "--wait")
    assert read_result_models(broker_deployment) == {"v1"}
    assert worker.get("/readyz")[0] == 200
    assert "v1 is in production again" in broker_deployment.run("models", "rollback").stdout


def test_worse_fit_to_the_same_songs_is_rejected_without_held_out_songs(deployment):
    registry = Registry(deployment.settings.models_url)
    current = registry.fetch_version("v1")
    worse = replace(current.manifest, scores={"pr_auc": current.manifest.scores["pr_auc"] - 0.3})
    name = registry.publish_version(worse, current.files)
    assert (
        "from the same songs" in deployment.run("models", "promote", name, expected_status=2).stderr
    )
    assert registry.get_production_name() == "v1"


def test_significantly_worse_version_is_promoted_only_with_force(deployment, labelled_songs):
    songs = [replace(song, audio=None) for song in labelled_songs]
    labels = random.Random(0).sample([song.labels for song in songs], len(songs))
    mislabelled = [
        replace(song, labels=shuffled_labels)
        for song, shuffled_labels in zip(songs, labels, strict=True)
    ]
    registry = Registry(deployment.settings.models_url)
    assert registry.publish_version(*train_model(deployment.settings, mislabelled)) == "v3"
    candidates = (
        replace(songs[i % len(songs)], id=str(i), artist=f"Other {i}") for i in range(600)
    )
    with Catalog(deployment.settings.catalog_url) as catalog:
        import_songs(catalog, [song for song in candidates if is_held_out(hash_song_artist(song))])

    assert "Not promoted. On" in deployment.run("models", "promote", "v3", expected_status=2).stderr
    assert registry.get_production_name() == "v1"
    assert "6 shared genres" in deployment.run("models", "promote", "v2").stdout
    deployment.run("models", "promote", "v3", "--force")
    assert registry.get_production_name() == "v3"


def test_no_retag_time_is_estimated_without_stale_songs(deployment):
    with Client(deployment.settings) as client:
        assert _describe_retag_time(client, client.registry.fetch_version("v2"), 5) == ""


def test_diff_counts_changes_by_genre_and_language():
    def build_results(*genres):
        return [
            Result("", "tagged" if predicted else "undecided", predicted, language=language)
            for predicted, language in zip(genres, ("th", "th", "pt"), strict=True)
        ]

    changes = diff_results(
        build_results(("Pop",), ("Pop",), ()), build_results(("pop", "Rock"), ("Rock",), ("Rock",))
    )
    assert changes["genres"] == {
        "Pop": {"before": 2, "after": 1, "gained": 0, "lost": 1},
        "Rock": {"before": 0, "after": 3, "gained": 3, "lost": 0},
    }
    assert changes["languages"] == {
        "pt": {"songs": 1, "changed": 1},
        "th": {"songs": 2, "changed": 1},
    }
    assert changes["moves"][1] == {"from": "(undecided)", "to": "Rock", "songs": 1}
