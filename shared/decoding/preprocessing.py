"""Preprocesses one song for a model's encoders. This runs in the decoder processes."""

import functools
import time
from collections.abc import Callable
from contextlib import AbstractContextManager

from genretag.shared.audio.excerpts import decode_full_track, extract_excerpts
from genretag.shared.audio.files import open_audio
from genretag.shared.errors import MissingAudioError, SongError
from genretag.shared.lyrics.language import detect_language
from genretag.shared.lyrics.ngrams import NgramCounts, count_ngrams
from genretag.shared.lyrics.normalization import normalize_lyrics
from genretag.shared.lyrics.tokenization import split_words
from genretag.shared.preprocessing_specs import (
    DecodeJob,
    ExcerptSpec,
    FeaturizedNgrams,
    NgramSpec,
    PreprocessedSong,
    TextSpec,
)
from genretag.shared.result import FailureCode, Reason
from genretag.shared.song import MAX_LYRICS_CHARACTERS


def preprocess_song(
    job: DecodeJob, network_wait: AbstractContextManager[object], on_progress: Callable[[], None]
) -> PreprocessedSong:
    """Compute the input of each encoder that `job` names.

    Unreadable audio is recorded in `audio_error`; missing audio and oversized lyrics raise
    `SongError`. `network_wait` encloses each S3 request, and `on_progress` is called for each
    decoded block.
    """
    song = PreprocessedSong(language=job.language)
    if job.audio:
        start_time = time.perf_counter()
        try:
            _preprocess_audio(job, song, network_wait, on_progress)
        except MissingAudioError:
            raise  # falling back to the lyrics would mask an incorrect path
        except SongError as error:
            song.audio_error = error.reason
        song.stage_seconds["decode"] = time.perf_counter() - start_time
    if job.lyrics:
        start_time = time.perf_counter()
        _preprocess_lyrics(job, song)
        song.stage_seconds["lyrics"] = time.perf_counter() - start_time
    return song


def _preprocess_audio(
    job: DecodeJob,
    song: PreprocessedSong,
    network_wait: AbstractContextManager[object],
    on_progress: Callable[[], None],
) -> None:
    assert job.audio
    time_range = job.audio.time_range
    with open_audio(job.audio.file, network_wait) as file:

        @functools.cache  # encoders with equal specs share one array
        def get_excerpts(spec: ExcerptSpec) -> object:
            extract = decode_full_track if job.timeline else extract_excerpts
            return extract(file, spec, on_progress, time_range)

        for name, spec in job.preprocessing_by_encoder.items():
            if isinstance(spec, ExcerptSpec) and name not in job.skipped:
                if isinstance(excerpts := get_excerpts(spec), Reason):
                    song.rejections.append(excerpts)
                    return
                song.inputs[name] = excerpts


def _preprocess_lyrics(job: DecodeJob, song: PreprocessedSong) -> None:
    assert job.lyrics
    if len(job.lyrics) > MAX_LYRICS_CHARACTERS:
        raise SongError(
            f"the lyrics are longer than {MAX_LYRICS_CHARACTERS:,} characters",
            FailureCode.TOO_LARGE,
        )
    if not (text := normalize_lyrics(job.lyrics)):
        return
    song.language = job.language or detect_language(text)
    counts_by_spec: dict[NgramSpec, NgramCounts] = {}

    def get_counts(spec: NgramSpec) -> NgramCounts:
        if spec not in counts_by_spec:
            counts_by_spec[spec] = count_ngrams(split_words(text, spec.tokenizer), spec)
        return counts_by_spec[spec]

    for name, preprocessing in job.preprocessing_by_encoder.items():
        if name in job.skipped:
            continue
        if isinstance(preprocessing, NgramSpec):
            song.inputs[name] = get_counts(preprocessing)
        elif isinstance(preprocessing, FeaturizedNgrams):
            if preprocessing.language in (None, song.language):
                song.inputs[name] = preprocessing.featurize(get_counts(preprocessing.spec))
        elif isinstance(preprocessing, TextSpec):
            song.inputs[name] = text[: preprocessing.characters]
