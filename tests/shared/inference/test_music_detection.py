from dataclasses import replace

import numpy as np
import pytest
import torch

from genretag.shared.encoders.musicnn import MusicnnEncoder
from genretag.shared.errors import SongError
from genretag.shared.location import Audio
from genretag.shared.networks.musicnn import Musicnn
from genretag.shared.networks.musicnn_weights import load_pretrained_musicnn
from genretag.shared.sample.generate import SAMPLE_RATE, write_audio
from genretag.shared.sample.synthesis import STYLES, synthesize_audio
from genretag.shared.settings import Settings
from genretag.worker import Song, Tagger

SAMBA_LYRICS = "O pandeiro acordou o morro inteiro\nTem feijão no fogo e batuque no quintal"
TIMES = np.arange(6 * SAMPLE_RATE) / SAMPLE_RATE
NOISE = np.random.default_rng(0).uniform(-1, 1, len(TIMES))
SIGNALS = {
    "tone": np.sin(2 * np.pi * 1000 * TIMES),
    "concert pitch": np.sin(2 * np.pi * 440 * TIMES),
    "square wave": np.sign(np.sin(2 * np.pi * 220 * TIMES)),
    "sweep": np.sin(2 * np.pi * 40 * np.exp(0.85 * TIMES)),
    "beeps": np.sin(2 * np.pi * 880 * TIMES) * (TIMES % 1 < 0.3),
    "hum": sum(np.sin(2 * np.pi * 50 * k * TIMES) / k for k in range(1, 8)) / 2,
    "white noise": NOISE,
}


def write_clip(path, *parts):
    return write_audio(path, 0.5 * np.concatenate(parts).astype(np.float32))


@pytest.fixture(scope="module")
def tagger(trained_settings):
    with Tagger(settings=trained_settings) as tagger:
        yield tagger


@pytest.fixture(scope="module")
def starter(tmp_path_factory):
    with Tagger(settings=Settings(home=tmp_path_factory.mktemp("empty"), decoders=1)) as tagger:
        yield tagger


@pytest.fixture
def tone_path(tmp_path):
    return write_clip(tmp_path / "tone.mp3", SIGNALS["tone"])


@pytest.mark.parametrize("name", SIGNALS)
def test_signal_is_undecided_without_scores(name, starter, tagger, tmp_path):
    path = write_clip(tmp_path / "signal.mp3", SIGNALS[name])
    for result in (starter.tag(path), tagger.tag(path)):
        assert (result.status, result.reason_code) == ("undecided", "not_music")
        assert (result.scores, result.predicted, result.used) == (None, (), ())
        assert result.reason == "the audio is not music"


def test_lyrics_are_scored_without_audio_that_is_not_music(tagger, tone_path):
    result = tagger.tag(tone_path, lyrics=SAMBA_LYRICS)
    assert (result.status, result.predicted, result.used) == ("tagged", ("Samba",), ("lyrics",))
    assert result.scores == tagger.tag(lyrics=SAMBA_LYRICS).scores
    assert result.reason_code == "not_music"


def test_stored_embedding_is_rejected_without_the_file(starter, tagger, tone_path):
    song = Song("tone", Audio(str(tone_path.parent), tone_path.name))
    (tagged,) = starter.iterate_tagged_songs([song])
    tone_path.unlink()
    (result,) = tagger.tag_all([replace(song, embeddings=dict([tagged.output.embedding]))])
    assert (result.status, result.reason_code) == ("undecided", "not_music")


def test_only_the_signal_of_a_batch_is_rejected(tagger, labelled_songs, tone_path):
    songs = [replace(song, lyrics=None) for song in labelled_songs]
    songs.insert(3, Song("tone", Audio(str(tone_path.parent), tone_path.name)))
    assert [result.id for result in tagger.tag_all(songs) if not result.scores] == ["tone"]


@pytest.mark.parametrize("genre", STYLES)
def test_song_with_an_introduction_that_is_not_music_is_scored(genre, starter, tmp_path):
    path = write_clip(tmp_path / "song.mp3", SIGNALS["tone"], synthesize_audio(genre, 7, 18))
    assert starter.tag(path).used == ("audio",)


def test_taggram_keeps_windows_that_are_not_music(starter, tmp_path):
    path = write_clip(tmp_path / "song.mp3", NOISE, synthesize_audio("Samba", 7, 18))
    taggram = starter.taggram(path)
    assert taggram.starts[0] == 0
    assert {len(scores) for scores in taggram.scores.values()} == {len(taggram.starts)}


def test_taggram_of_a_signal_is_refused(starter, tone_path):
    with pytest.raises(SongError, match="not music"):
        starter.taggram(tone_path)


def test_only_the_published_weights_count_as_pretrained():
    network = load_pretrained_musicnn()
    assert MusicnnEncoder.from_network(network).is_pretrained
    with torch.no_grad():
        network.dense.weight += 1e-4
    assert not MusicnnEncoder.from_network(network).is_pretrained
    assert not MusicnnEncoder.from_network(Musicnn()).is_pretrained
