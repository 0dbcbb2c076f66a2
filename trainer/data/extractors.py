"""Feature extractors: the per-song computations that are cached before fitting."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import torch
from numpy.typing import NDArray

from genretag.shared.audio.spectrogram import LogMel
from genretag.shared.encoders import Encoder
from genretag.shared.encoders.embeddings import compute_embeddings
from genretag.shared.lyrics.ngrams import NgramCounts
from genretag.shared.lyrics.tokenization import check_tokenizer_installed
from genretag.shared.preprocessing_specs import (
    ExcerptSpec,
    NgramSpec,
    PreprocessedSong,
    Preprocessing,
    PreprocessingSpec,
    TextSpec,
)
from genretag.shared.settings import Settings

Array = NDArray[Any]


@dataclass(frozen=True)
class Extractor:
    """A function from preprocessed inputs to feature arrays, with its cache identity."""

    spec: PreprocessingSpec
    identity: str
    """Part of the cache key: equal only for extractors that return equal arrays."""
    extract: Callable[[Sequence[Any]], Iterable[Array]]
    """Maps a batch of preprocessed inputs to one array for each song."""
    encoder: Encoder | None = None
    """The frozen encoder, if the arrays are its embeddings."""

    @property
    def preprocessing(self) -> Preprocessing:
        """The computation that a decoder process applies to a song before `extract`."""
        return self.encoder.preprocessing if self.encoder else self.spec


class ExtractorFactory(Protocol):
    """The part of a recipe that `build_dataset` uses."""

    def build_audio_extractors(
        self, settings: Settings, device: torch.device
    ) -> dict[str, Extractor]:
        """Return the audio extractors by name."""

    def build_lyrics_extractors(
        self, settings: Settings, device: torch.device
    ) -> dict[str, Extractor]:
        """Return the lyrics extractors by name."""


def build_embedding_extractor(encoder: Encoder, device: torch.device) -> Extractor:
    """Return an extractor of the frozen `encoder`'s embeddings, in half precision."""
    encoder.prepare_for_inference(device)

    def extract(inputs: Sequence[Any]) -> Iterable[Array]:
        songs = [PreprocessedSong({"": song_input}) for song_input in inputs]
        return list(compute_embeddings("", encoder, songs).half().cpu().numpy())

    return Extractor(encoder.spec.preprocessing, encoder.identity, extract, encoder)


def build_spectrogram_extractor(
    spec: ExcerptSpec, mel_options: dict[str, int], device: torch.device
) -> Extractor:
    """Return an extractor of half-precision log-mel spectrograms: (excerpts, frames, mel bands)."""
    log_mel = LogMel(**mel_options).to(device)

    def extract(inputs: Sequence[Array]) -> Iterable[Array]:
        return [
            log_mel(torch.from_numpy(excerpts).to(device)).half().cpu().numpy()
            for excerpts in inputs
        ]

    return Extractor(spec, repr((spec, mel_options)), extract)


def build_ngram_extractor(spec: NgramSpec) -> Extractor:
    """Return an extractor of n-gram counts, whose arrays `decode_ngram_counts` decodes."""
    check_tokenizer_installed(spec.tokenizer)
    return Extractor(spec, repr(spec), lambda inputs: [np.stack(counts) for counts in inputs])


def decode_ngram_counts(array: Array) -> NgramCounts:
    """Convert a cached (2, n-grams) array of hashes and counts to `NgramCounts`."""
    return NgramCounts(array[0], array[1].astype(np.int32))


def build_text_extractor(spec: TextSpec) -> Extractor:
    """Return an extractor of normalized lyrics, whose arrays `str` decodes."""
    return Extractor(spec, repr(spec), lambda inputs: [np.array(text) for text in inputs])
