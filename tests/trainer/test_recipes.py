"""Every recipe fits the sample catalog, and a worker serves the published versions."""

import shutil
from dataclasses import make_dataclass, replace

import numpy as np
import pytest
import torch
from sklearn.ensemble import RandomForestRegressor
from sklearn.svm import SVC

from genretag.shared.encoders.bow_mlp import BowMlpEncoder
from genretag.shared.errors import GenretagError
from genretag.shared.inference.model import Model
from genretag.shared.inference.tagger import Tagger
from genretag.shared.lyrics.ngrams import count_ngrams
from genretag.shared.models import Registry
from genretag.shared.networks.probe import Probe
from genretag.shared.sample.generate import write_audio
from genretag.shared.sample.synthesis import synthesize_audio
from genretag.shared.settings import Settings
from genretag.shared.song import Song
from genretag.trainer.data.dataset import TrainingData
from genretag.trainer.evaluation.evaluator import tag_songs
from genretag.trainer.recipes import RECIPES
from genretag.trainer.recipes.distilgpt2 import build_label_loss
from genretag.trainer.training import classifiers, loop, networks
from genretag.trainer.training.probes import Shard
from harness.deployment import write_table
from harness.servers import wait_until
from harness.tiny_transformers import save_tiny_gpt2, save_tiny_t5, save_tiny_wav2vec2
from tests.trainer.synthetic_songs import generate_songs, remove_audio, train_version

RECIPE_OPTIONS = {
    "accurate": {
        "audio_model": "openai/whisper-tiny",
        "audio_depth": 0.25,
        "text_model": "sentence-transformers/all-MiniLM-L6-v2",
    },
    "spectro-cnn": {"epochs": 4},
    "combined": {"epochs": 4},
    "musicnn": {"epochs": 15},
    "distilgpt2": {"epochs": 60},
}


@pytest.fixture(scope="module")
def songs(labelled_songs):
    """Songs of two genres, with lyrics repeated to reach the bag of words' minimum word count."""
    selected = [song for song in labelled_songs if song.labels[0] in ("Lukthung", "Metal")]
    return [replace(song, lyrics=f"{song.lyrics}\n" * 4) for song in selected]


@pytest.fixture(scope="module")
def versions(songs, tmp_path_factory):
    gpt2 = save_tiny_gpt2(tmp_path_factory.mktemp("gpt2"), [song.lyrics for song in songs])
    options = RECIPE_OPTIONS | {"distilgpt2": RECIPE_OPTIONS["distilgpt2"] | {"text_model": gpt2}}
    version_by_recipe = {
        name: train_version(songs, recipe=name, options=options.get(name, {})) for name in RECIPES
    }
    shutil.rmtree(gpt2)  # a version must load without the original model
    return version_by_recipe


def test_one_worker_serves_every_recipe(versions, songs, empty_deployment, redis):
    deployment, registry = empty_deployment, Registry(empty_deployment.settings.models_url)
    deployment.configure(broker_url=redis.url, decoders=1)
    deployment.environment["HF_HUB_OFFLINE"] = "1"
    rows = ({"id": song.id, "audio": song.audio.location, "lyrics": song.lyrics} for song in songs)
    deployment.run("import", write_table(deployment.home / "songs.csv", rows))
    worker = deployment.start("worker", ready=False)

    from genretag.worker import Client

    with Client(deployment.settings) as client:
        for recipe, version in versions.items():
            assert {file.rpartition(".")[2] for file in version.files} == {"safetensors", "json"}
            name = registry.publish_version(version.manifest, version.files)
            registry.promote_version(registry.fetch_version(name))
            wait_until(lambda: worker.get_metric("genretag_model_info", recipe=recipe), recipe)  # noqa: B023
            client.enqueue([song.id for song in songs])
            wait_until(lambda: {client.result(song.id).model for song in songs} == {name}, recipe)  # noqa: B023
            scores = [client.result(song.id).scores["Metal"] for song in songs]
            assert np.median(scores[6:]) > max(scores[:6]), recipe


def test_combined_concatenates_800_features_and_accepts_a_single_input(versions, songs):
    model = Model(versions["combined"], torch.device("cpu"))
    assert model.generalist.head.tensors["bow+spectro.weight1"].shape[0] == 100 + 700
    single_input_songs = [
        *remove_audio(songs[:2]),
        *(replace(song, lyrics=None) for song in songs[2:4]),
    ]
    combined_results = tag_songs(Settings(), versions["combined"], single_input_songs)
    for recipe, rows in {"bow-mlp": slice(0, 2), "spectro-cnn": slice(2, 4)}.items():
        single_results = tag_songs(Settings(), versions[recipe], single_input_songs[rows])
        assert [result.raw_scores for result in combined_results[rows]] == [
            pytest.approx(result.raw_scores, abs=2e-3) for result in single_results
        ]


@pytest.mark.parametrize("recipe", ["default", "bow-mlp", "distilgpt2"])
def test_lyrics_in_an_unseen_language_are_rejected(versions, recipe):
    song = Song("1", lyrics="minha viola conhece o caminho da porteira velha que range de saudade")
    (result,) = tag_songs(Settings(), versions[recipe], [song])
    assert (result.status, result.scores) == ("undecided", None)


def test_bow_vocabulary_counts_unlabelled_lyrics_and_drops_long_words():
    rare_word, long_word = "seldom", "x" * 21
    unlabelled = [Song(f"u{i}", lyrics=f"unlabelled {long_word} {i}") for i in range(10)]
    songs = [*generate_songs(90), *unlabelled, Song("r", lyrics=f"{rare_word} " * 9)]
    version = train_version(songs, recipe="bow-mlp", options={"epochs": 1, "word_weight": "paper"})
    encoder = Model(version, torch.device("cpu")).encoders["bow"]
    assert isinstance(encoder, BowMlpEncoder)

    def compute_word_weights(text):
        spec = replace(encoder.spec.preprocessing, max_word_length=None)
        return sorted(encoder.vectorizer(count_ngrams(text.split(), spec)).values.tolist())

    assert version.manifest.data["songs"] == 90
    assert compute_word_weights(f"{rare_word} {long_word}") == []
    assert compute_word_weights("unlabelled") == [
        1
    ]  # with no repeats, the paper's weight would be 0/0
    word = songs[0].lyrics.split()[0]
    assert compute_word_weights(f"{word} " * 4 + "unlabelled " * 2) == [0.5, 1]


def test_bow_mlp_tokenizes_thai_with_deepcut(songs):
    version = train_version(remove_audio(songs), recipe="bow-mlp", options={"tokenizer": "deepcut"})
    assert version.manifest.encoders["bow"].preprocessing.tokenizer == "deepcut"
    assert tag_songs(Settings(), version, songs[:1])[0].predicted == ("Lukthung",)


def test_label_loss_variants_select_the_expected_label():
    fields = dict.fromkeys(TrainingData.__dataclass_fields__)
    overrides = {
        "top_label_indices": np.array([[0, 2], [1, -1]]),
        "train_mask": np.ones(2, bool),
        "device": "cpu",
    }
    data = TrainingData(**fields | overrides | {"targets": np.zeros((2, 3), bool)})
    logits = torch.tensor([[0.2, 0.3, 0.5], [0.1, 0.6, 0.3]]).log()
    for variant, probability in {"primary": 0.2, "larger": 0.2, "smaller": 0.5}.items():
        losses = [build_label_loss(data, variant)(logits[[i]], np.array([i])) for i in (0, 1)]
        np.testing.assert_allclose(losses, -np.log([probability, 0.6]), rtol=1e-5)


def test_musicnn_trains_from_scratch_and_computes_taggrams(versions, songs, tmp_path):
    scratch = train_version(songs, recipe="musicnn", options={"start": "scratch", "epochs": 1})
    assert scratch.files["musicnn.safetensors"] != versions["musicnn"].files["musicnn.safetensors"]
    segments = [synthesize_audio(genre, 99, 9.1, 22050) for genre in ("Lukthung", "Metal")]
    path = write_audio(
        tmp_path / "a.mp3", np.concatenate([segments[0], 0 * segments[0], segments[1]])
    )
    for version in (scratch, versions["accurate"], versions["musicnn"]):
        with Tagger(version, settings=Settings()) as tagger:
            taggram = tagger.taggram(path)
        assert len(taggram.scores["Metal"]) == len(taggram.starts) > 5
    assert [round(start) for start in taggram.starts if not 8 < start < 17] == [0, 3, 6, 18, 21, 24]
    assert min(taggram.scores["Metal"][-2:]) > max(taggram.scores["Metal"][:3])


def test_accurate_loads_other_architectures_from_directories(songs, tmp_path):
    lyrics = [song.lyrics for song in songs]
    options = {
        "audio_model": save_tiny_wav2vec2(tmp_path / "a"),
        "text_model": save_tiny_t5(tmp_path / "t", lyrics),
    }
    version = train_version(songs, recipe="accurate", options=options)
    assert {"audio", "text"} < version.manifest.encoders.keys()
    assert [result.predicted for result in tag_songs(Settings(), version, songs)] == [
        song.labels for song in songs
    ]
    for mismatched_option in (
        {"audio_model": options["text_model"]},
        {"text_model": options["audio_model"]},
    ):
        with pytest.raises(GenretagError, match="Can't use the Hugging Face model"):
            train_version(songs, recipe="accurate", options=options | mismatched_option)


def test_stored_forests_and_kernels_match_scikit_learn():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(120, 5)).astype(np.float32)
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    targets, test_x = x[:, :2] + rng.normal(size=(120, 2)) > 0.5, x[:30] + 0.1

    def compute_logits(classifier):
        return Probe(classifier(x)(Shard(x, targets, np.arange(120), 1)))(torch.from_numpy(test_x))

    expected_probabilities = (
        RandomForestRegressor(max_features="sqrt", random_state=0).fit(x, targets).predict(test_x)
    )
    np.testing.assert_allclose(
        compute_logits(classifiers.build_random_forest()).sigmoid(),
        expected_probabilities,
        atol=0.006,
    )
    expected_margins = (
        SVC(kernel="poly", class_weight="balanced").fit(x, targets[:, 1]).decision_function(test_x)
    )
    np.testing.assert_allclose(
        compute_logits(classifiers.build_polynomial_svm())[:, 1], expected_margins, atol=0.01
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"recipe": "bert"}, "Choose from: default, accurate"),
        ({"recipe": "bow-mlp", "options": {"layers": 3}}, "no option 'layers'.*tokenizer"),
        ({"recipe": "bow-mlp", "options": {"epochs": "many"}}, "epochs is not valid"),
        ({"recipe": "spectro-cnn"}, "choose a recipe for the input"),
        ({"recipe": "combined"}, "needs songs with audio"),
    ],
)
def test_invalid_training_options_raise_actionable_errors(songs, options, message):
    with pytest.raises(GenretagError, match=message):
        train_version(remove_audio(songs), **options)


def test_network_recipe_trains_specialists():
    songs = [
        *generate_songs(240, signal_rate=0.2),
        *generate_songs(120, signal_rate=0.2, language="pt", seed=1, genre_shift=1),
    ]
    version = train_version(songs, recipe="bow-mlp", options={"epochs": 30}, by_language=True)
    assert version.manifest.specialists["pt"].encoders == ["bow-pt"]
    test_songs = generate_songs(30, signal_rate=0.2, language="pt", seed=2, genre_shift=1)
    results = tag_songs(Settings(), version, test_songs)
    assert np.mean([result.predicted == result.labels for result in results]) > 0.8


def test_checkpoint_with_other_field_names_is_not_resumed(tmp_path, monkeypatch):
    monkeypatch.setenv("GENRETAG_HOME", str(tmp_path))
    songs = generate_songs(90)
    with monkeypatch.context() as patch:
        renamed_state = make_dataclass("State", [("renamed", int, 0)], bases=(loop.TrainingState,))
        patch.setattr(loop, "TrainingState", renamed_state)
        patch.setattr(networks, "TrainingState", renamed_state)
        expected = train_version(songs, recipe="bow-mlp", options={"epochs": 1})
    assert train_version(songs, recipe="bow-mlp", options={"epochs": 1}).files == expected.files
    assert len(list((Settings().cache_directory / "checkpoints").glob("*.pt"))) == 2
