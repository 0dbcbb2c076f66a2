"""Each recipe's cost per song, and the papers' recipes against a song-by-song loop.

python -m benchmarks.recipes DATA WORK

Speed does not depend on accuracy, so each recipe is trained minimally and cached in WORK.
"""

import os
import time
from itertools import cycle, islice

import librosa
import numpy as np
import psutil
import torch
import transformers

from benchmarks.common import load_songs, print_machine_info, print_row, time_call
from benchmarks.result_cache import ResultCache
from genretag.shared.encoders import spectro_cnn
from genretag.shared.inference.tagger import Tagger
from genretag.shared.lyrics.ngrams import count_ngrams
from genretag.shared.models import Registry
from genretag.shared.networks import huggingface
from genretag.trainer.options import TrainingOptions
from genretag.trainer.recipes import RECIPES
from genretag.trainer.recipes.distilgpt2 import DEFAULT_MODEL
from genretag.trainer.train import train_model
from harness.reference_model import build_reference_model

MEASURE_SECONDS, TRAINING_SONG_COUNT, LOOP_SONG_COUNT = 8, 48, 48
CORE_COUNT = len(os.sched_getaffinity(0))
ROWS = {f"`{name}`": (name, {}) for name in RECIPES}
ROWS["`musicnn`, from scratch"] = "musicnn", {"start": "scratch"}


def train_small_version(result_cache, recipe, options):
    def publish_version():
        trains_network = "epochs" in RECIPES[recipe].model_fields
        songs = [
            song for song in result_cache.load_split("songs", "train") if song.language == "en"
        ]
        if trains_network or recipe == "accurate":
            songs = songs[:: len(songs) // TRAINING_SONG_COUNT]
        training_options = TrainingOptions(
            recipe=recipe, options=options | ({"epochs": 1} if trains_network else {})
        )
        return registry.publish_version(
            *train_model(result_cache.settings, songs, training_options)
        )

    registry = Registry(result_cache.settings.models_url)
    name = result_cache.get_or_compute(
        " ".join(["brief", recipe, *options.values()]), publish_version
    )
    return name and registry.fetch_version(name)


def read_cpu_seconds():
    """Return the CPU time of this process, and that of its decoders."""
    decoders = psutil.Process().children()
    return np.array(
        [time.process_time(), sum(sum(decoder.cpu_times()[:2]) for decoder in decoders)]
    )


def measure_tagger(result_cache, version, songs):
    """Return songs per second, and CPU milliseconds per song in the model and in a decoder."""
    with Tagger(version, settings=result_cache.settings) as tagger:
        song_count = 8
        while True:  # the short rounds are the warm-up
            start_time, initial_cpu = time.perf_counter(), read_cpu_seconds()
            assert all(result.scores for result in tagger.tag_all(islice(cycle(songs), song_count)))
            seconds = time.perf_counter() - start_time
            if seconds > MEASURE_SECONDS / 2 and song_count >= 32:
                cpu_milliseconds = 1000 * (read_cpu_seconds() - initial_cpu) / song_count
                return song_count / seconds, *cpu_milliseconds
            song_count = max(32, min(8 * song_count, int(song_count * MEASURE_SECONDS / seconds)))


def build_combined_baseline(version):
    model = build_reference_model(version, torch.device("cpu"))
    excerpt_spec = spectro_cnn.EXCERPT_SPEC
    bow, spectro = model.encoders["bow"], model.encoders["spectro"]

    def tag_song(song):
        path, seconds = song.audio.location, excerpt_spec.samples / excerpt_spec.sr
        start = excerpt_spec.start * librosa.get_duration(path=path)
        samples, _ = librosa.load(path, sr=excerpt_spec.sr, offset=start, duration=seconds)
        mel = librosa.feature.melspectrogram(y=samples, center=False, **spectro_cnn.MEL_OPTIONS)
        audio_embedding = spectro.network.compute_embedding(
            torch.from_numpy(np.log10(1 + 10000 * mel.T))[None]
        )
        lyrics_embedding = bow.encode_batch(
            [bow.vectorizer(count_ngrams(song.lyrics.lower().split(), bow.spec.preprocessing))]
        )
        return model.generalist.head.probes["bow+spectro"](
            torch.cat([lyrics_embedding, audio_embedding], dim=1)
        )

    return tag_song


def build_distilgpt2_baseline(version):
    tokenizer = transformers.AutoTokenizer.from_pretrained(DEFAULT_MODEL)
    network = huggingface.import_transformers().AutoModel.from_pretrained(
        DEFAULT_MODEL, dtype=torch.float32
    )
    probe = build_reference_model(version, torch.device("cpu")).generalist.head.probes["text"]

    def tag_song(song):
        tokens = tokenizer(song.lyrics, truncation=True, max_length=256, return_tensors="pt")
        return probe(network(**tokens).last_hidden_state.mean(dim=1))

    return tag_song


@torch.inference_mode()
def measure_loop_rate(tag_song, songs):
    torch.set_num_threads(CORE_COUNT)
    tag_song(songs[0])
    return LOOP_SONG_COUNT / time_call(list, map(tag_song, islice(cycle(songs), LOOP_SONG_COUNT)))


def main():
    result_cache = ResultCache(__doc__)
    baseline_builders = {
        "combined": build_combined_baseline,
        "distilgpt2": build_distilgpt2_baseline,
    }
    print_machine_info()
    versions = {label: train_small_version(result_cache, *recipe) for label, recipe in ROWS.items()}
    english_songs = [
        song for song in result_cache.load_split("songs", "train") if song.language == "en"
    ]
    songs = load_songs(result_cache.data_directory / "whole/songs.csv")
    for song, english_song in zip(songs, english_songs, strict=False):  # in the models' vocabulary
        song.lyrics, song.language = english_song.lyrics, None
    print_row(
        "Recipe",
        "Songs/s",
        "Decoder, ms",
        "Model, ms",
        "Core-hours per million",
        "Song-by-song loop",
    )
    for label, version in versions.items():
        if version:
            rate, model_milliseconds, decoder_milliseconds = measure_tagger(
                result_cache, version, songs
            )
            comparison = ""
            if build_baseline := baseline_builders.get(version.manifest.recipe):
                baseline_rate = measure_loop_rate(build_baseline(version), songs)
                comparison = f"{baseline_rate:.1f} songs/s: {rate / baseline_rate:.1f}x"
            metrics = rate, decoder_milliseconds, model_milliseconds, CORE_COUNT * 1e6 / rate / 3600
            cells = (f"{value:,.{int(value < 100)}f}" for value in metrics)
            print_row(label, *cells, comparison)


if __name__ == "__main__":
    main()
