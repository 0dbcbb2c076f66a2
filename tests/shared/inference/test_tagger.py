import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest

from genretag.shared.manifest import DecisionRule
from genretag.shared.postprocessing.thresholds import select_genres
from genretag.shared.sample.generate import write_audio
from genretag.shared.sample.synthesis import synthesize_audio
from genretag.shared.settings import Settings
from genretag.worker import GenretagError, Song, Tagger
from harness.deployment import FAULT_INJECTION_PATH, read_table

SAMBA_LYRICS = "O pandeiro acordou o morro inteiro\nTem feijão no fogo e batuque no quintal"


@pytest.fixture(scope="module")
def tagger(trained_settings):
    with Tagger(settings=trained_settings) as tagger:
        yield tagger


@pytest.fixture(scope="module")
def starter(tmp_path_factory):
    with Tagger(settings=Settings(home=tmp_path_factory.mktemp("empty"))) as tagger:
        yield tagger


def test_unseen_artists_are_tagged_correctly_in_every_modality(tagger, sample_directory):
    for row in read_table(sample_directory / "new.csv"):
        genre = row["artist"].removeprefix("Synthetic ")[:-2]
        results = [
            tagger.tag(row["audio"]),
            tagger.tag(lyrics=row["lyrics"]),
            tagger.tag(row["audio"], lyrics=row["lyrics"]),
        ]
        assert [result.predicted for result in results] == [(genre,)] * 3
        assert [result.used for result in results] == [("audio",), ("lyrics",), ("audio", "lyrics")]
        assert sum(results[2].scores.values()) == pytest.approx(1, abs=1e-3)


def test_scores_do_not_depend_on_the_batch_or_the_thread(tagger, labelled_songs):
    batched = list(tagger.tag_all(labelled_songs))
    with ThreadPoolExecutor(3) as executor:
        unbatched = executor.map(
            lambda s: tagger.tag(s.audio.location, lyrics=s.lyrics), labelled_songs
        )
    assert [result.id for result in batched] == [song.id for song in labelled_songs]
    for batched_result, unbatched_result in zip(batched, unbatched, strict=True):
        assert batched_result.raw_scores == pytest.approx(unbatched_result.scores, abs=1e-3)


def test_labels_take_precedence_and_only_a_missing_language_is_detected(tagger):
    labelled_result, detected_result = tagger.tag_all(
        [
            Song("1", lyrics=SAMBA_LYRICS, labels=("MPB",), language="gl"),
            Song("2", lyrics=SAMBA_LYRICS),
        ]
    )
    assert (
        labelled_result.genres,
        labelled_result.source,
        labelled_result.predicted,
        labelled_result.language,
    ) == (
        ("MPB",),
        "people",
        ("Samba",),
        "gl",
    )
    assert (detected_result.genres, detected_result.source, detected_result.language) == (
        ("Samba",),
        "model",
        "pt",
    )


def test_invalid_files_fail_individually_and_silence_is_undecided(
    tagger, sample_directory, tmp_path
):
    (tmp_path / "empty.mp3").touch()
    (tmp_path / "junk.mp3").write_bytes(b"junk" * 999)
    write_audio(tmp_path / "silent.mp3", np.zeros(22050 * 5, np.float32))
    paths = [tmp_path / f"{name}.mp3" for name in ("gone", "empty", "junk", "silent")]
    results = list(tagger.tag_all([*paths, sample_directory / "audio/metal-4a.mp3"]))
    assert [r.status for r in results] == ["failed", "failed", "failed", "undecided", "tagged"]
    for result, cause in zip(results, ["missing", "empty", "unreadable", "silent"], strict=False):
        assert cause in result.reason
        assert result.reason_code == cause
        assert (result.scores, result.predicted) == (None, ())


def test_lyrics_are_a_fallback_for_unreadable_but_not_for_missing_audio(tagger, tmp_path):
    (tmp_path / "junk.mp3").write_bytes(b"junk" * 999)
    result = tagger.tag(tmp_path / "junk.mp3", lyrics=SAMBA_LYRICS)
    assert (result.predicted, result.used) == (("Samba",), ("lyrics",))
    assert "unreadable" in result.reason
    assert tagger.tag(tmp_path / "gone.mp3", lyrics=SAMBA_LYRICS).status == "failed"


def test_lyrics_in_an_unseen_language_do_not_affect_the_scores(tagger, sample_directory):
    german_lyrics, audio = (
        "Der Regen fällt auf unsere alte Stadt heute Nacht",
        sample_directory / "audio/techno-4a.mp3",
    )
    assert tagger.tag(audio, lyrics=german_lyrics).scores == tagger.tag(audio).scores
    assert tagger.tag(lyrics=german_lyrics).status == "undecided"
    assert tagger.tag(audio, lyrics="[Instrumental]").used == ("audio",)


def test_oversized_lyrics_are_rejected(tagger):
    assert "100,000" in tagger.tag(lyrics="la " * 40_000).reason


def test_a_stored_embedding_gives_the_same_scores_without_the_audio(
    tagger, trained_settings, labelled_songs
):
    song = labelled_songs[5]
    scored = tagger.submit_song(song).result()
    song_without_file = Song("1", song.audio._replace(key="gone.mp3"), song.lyrics)
    key, data = tagger.model.embedding_codec.pack_embeddings(scored.preprocessed.embeddings)
    song_without_file.embeddings = {key: data}
    with Tagger("v2", settings=trained_settings) as second_tagger:
        stored, recomputed = second_tagger.tag_all([song_without_file, song])
        assert stored.scores == pytest.approx(recomputed.scores, abs=1e-4)
        song_without_file.embeddings = {"another encoder": data}
        assert next(second_tagger.tag_all([song_without_file])).status == "failed"


def test_starter_scores_its_genres_independently_of_gain(starter, tmp_path):
    samples = synthesize_audio("Techno", 1, 30)
    loud = starter.tag(write_audio(tmp_path / "loud.flac", samples, codec="flac"))
    quiet = starter.tag(write_audio(tmp_path / "quiet.flac", samples / 10, codec="flac"))
    expected_genres = (
        "Rock,Pop,Metal,Punk,Hip Hop,Electronic,Folk,Soul,Reggae,Jazz,Blues,Country,Latin,Classical"
    )
    assert set(loud.scores) == set(expected_genres.split(","))
    assert (loud.model, loud.predicted[0]) == ("starter", "Electronic")
    assert quiet.scores == pytest.approx(loud.scores, abs=0.01)


def test_starter_is_undecided_without_audio(starter):
    result = starter.tag(lyrics=SAMBA_LYRICS)
    assert (result.status, result.language) == ("undecided", "pt")
    assert "no audio" in result.reason


def test_custom_registry_does_not_fall_back_to_the_starter(tmp_path):
    with pytest.raises(GenretagError, match="No model is in production"):
        Tagger(settings=Settings(models_url=str(tmp_path)))


def test_decoder_crash_or_hang_fails_only_the_song_that_caused_it(
    trained_settings, sample_directory, tmp_path, monkeypatch
):
    monkeypatch.setenv("PYTHONPATH", FAULT_INJECTION_PATH)
    for name in ("a", "c", "e"):
        shutil.copy(sample_directory / "audio/metal-4a.mp3", tmp_path / f"{name}.mp3")
    (tmp_path / "b.mp3").write_bytes(b"CRASH")
    (tmp_path / "d.mp3").write_bytes(b"HANG!")
    initial_children = set(psutil.Process().children())
    with Tagger(
        settings=trained_settings.model_copy(update={"decode_timeout_seconds": 1.5})
    ) as tagger:
        reasons = [result.reason for result in tagger.tag_all(tmp_path)]
        decoders = set(psutil.Process().children()) - initial_children
        assert decoders, "no decoder process was found"
        assert not any("torch" in part.path for d in decoders for part in d.memory_maps())
    crashed, hung = (f"the song {verb} the decoder 3 times" for verb in ("crashed", "hung"))
    assert reasons == [None, crashed, None, hung, None]
    assert not any(decoder.is_running() for decoder in decoders)
    assert set(psutil.Process().children()) <= initial_children


@pytest.mark.parametrize(
    ("scores", "thresholds", "exclusive", "expected"),
    [
        ([0.4, 0.9, 0.35], [0.3, 0.5, 0.4], False, [1, 0]),
        ([0.25, 0.1, 0.1], [0.4, 0.4, 0.4], False, [0]),
        ([0.15, 0.1, 0.1], [0.4, 0.4, 0.4], False, None),
        ([0.55, 0.45], [0.5, 0.3], True, [1]),
        ([0.1], [0.4], False, []),
        ([0.5], [0.4], False, [0]),
    ],
)
def test_select_genres_applies_thresholds_and_floor(scores, thresholds, exclusive, expected):
    assert (
        select_genres(scores, "audio", DecisionRule({"audio": thresholds}, 0.2, exclusive))
        == expected
    )
