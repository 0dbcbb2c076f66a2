"""A worker on each device, from audio files through Redis to catalog rows."""

import numpy as np
import pytest
import torch

pytest.importorskip("celery", reason="genretag's dependencies are not installed")

from genretag.shared.inference.tagger import Tagger
from genretag.shared.location import Audio
from genretag.shared.models import Registry
from genretag.shared.sample.generate import write_audio
from genretag.shared.sample.synthesis import synthesize_audio
from genretag.shared.settings import Settings
from genretag.shared.song import Song
from genretag.worker import Client
from harness.deployment import Deployment, write_table
from harness.random_model import GENRES, RECIPES, build_random_version, generate_lyrics
from harness.reference_model import build_reference_model
from harness.servers import Redis, find_program, wait_until

COPY_COUNT = {"cpu": 1, "cuda": 30}  # a GPU needs several full batches to use both of its streams


@pytest.fixture(scope="module")
def songs(tmp_path_factory):
    """Tracks with all twelve excerpts and with fewer, with and without lyrics."""
    directory, songs = tmp_path_factory.mktemp("audio"), []
    for seed, seconds in enumerate((35, 7, 35, 3)):
        path = write_audio(directory / f"{seed}.mp3", synthesize_audio(GENRES[seed], seed, seconds))
        songs.append(Song(str(seed), Audio.at(path), generate_lyrics(seed) if seed else None))
    return [*songs, Song("lyrics-only", lyrics=generate_lyrics(9))]


@pytest.fixture
def deployment(device, tmp_path):
    if not find_program(Redis.program):
        pytest.skip(f"{Redis.program} is not installed")
    with (
        Redis() as redis,
        Deployment(tmp_path, broker_url=redis.url, device=device, decoders=2) as deployment,
    ):
        yield deployment


def compute_reference_scores(version, songs):
    """Return each song's float32 CPU scores, or None for a song without a usable input."""
    with Tagger(version, settings=Settings(device="cpu", decoders=1)) as tagger:
        tagger.model = build_reference_model(version, torch.device("cpu"))
        return [result.scores for result in tagger.tag_all(songs)]


def test_worker_stores_the_reference_scores(deployment, device, songs):
    rows = [
        {"id": f"{song.id}/{copy}", "audio": song.audio and song.audio.location}
        | {"lyrics": song.lyrics}
        for copy in range(COPY_COUNT[device.type])
        for song in songs
    ]
    ids = [row["id"] for row in rows]
    deployment.run("import", write_table(deployment.home / "songs.csv", rows))
    registry, worker = (
        Registry(deployment.settings.models_url),
        deployment.start("worker", ready=False),
    )
    with Client(deployment.settings) as client:
        # Other tests serve every recipe on the CPU.
        for recipe in RECIPES if device.type == "cuda" else ["default"]:
            version = build_random_version(recipe, small=True)
            name = registry.publish_version(version.manifest, version.files)
            registry.promote_version(registry.fetch_version(name))
            expected_scores = compute_reference_scores(version, songs) * COPY_COUNT[device.type]
            labels = {"version": name, "device": str(device)}
            wait_until(lambda: worker.get_metric("genretag_model_info", **labels), recipe)  # noqa: B023
            client.enqueue(ids)
            wait_until(lambda: {client.result(id).model for id in ids} == {name}, recipe)  # noqa: B023
            assert np.ptp([list(scores.values()) for scores in expected_scores if scores]) > 0.1
            for id, expected in zip(ids, expected_scores, strict=True):
                assert client.result(id).scores == pytest.approx(expected, abs=0.02), (recipe, id)
    assert worker.stop() == 0
