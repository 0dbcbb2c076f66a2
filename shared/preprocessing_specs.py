"""Specifications of the preprocessing that encoders require, and the decoders' messages."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal, Self

from genretag.shared.location import Audio
from genretag.shared.result import Reason
from genretag.shared.song import InputKind

WHOLE_TRACK_SECONDS = 1200  # a longer track is sampled evenly

Tokenizer = Literal["newmm", "deepcut"]


@dataclass(frozen=True)
class ExcerptSpec:
    """`excerpts` evenly spaced excerpts of `samples` samples at `sr` Hz, normalized to `rms_db`."""

    input: ClassVar[InputKind] = "audio"
    sr: int
    samples: int
    excerpts: int
    rms_db: float
    start: float | None = None
    """For a single excerpt: its start time, as a fraction of the track's duration."""
    kind: Literal["excerpts"] = "excerpts"

    def with_whole_track(self) -> Self:
        """Return a copy with enough excerpts to cover `WHOLE_TRACK_SECONDS` of audio."""
        excerpts = math.ceil(WHOLE_TRACK_SECONDS * self.sr / self.samples)
        return replace(self, excerpts=excerpts, start=None)


@dataclass(frozen=True)
class NgramSpec:
    """Counts of character n-grams within words, and of word n-grams."""

    input: ClassVar[InputKind] = "lyrics"
    max_character_ngram: int
    max_word_ngram: int
    tokenizer: Tokenizer = "newmm"
    max_word_length: int | None = None
    fold_accents: bool = False
    """Whether accented Latin letters count as their base letters, since many typists omit them."""
    kind: Literal["ngrams"] = "ngrams"


@dataclass(frozen=True)
class TextSpec:
    """The first `characters` characters of the normalized lyrics."""

    input: ClassVar[InputKind] = "lyrics"
    characters: int
    kind: Literal["text"] = "text"


PreprocessingSpec = ExcerptSpec | NgramSpec | TextSpec


@dataclass(frozen=True)
class FeaturizedNgrams:
    """N-gram counts that the decoder also converts to an encoder's input, with `featurize`."""

    input: ClassVar[InputKind] = "lyrics"
    spec: NgramSpec
    featurize: Callable[[Any], Any]
    """Must be picklable, and importable without torch."""
    language: str | None = None
    """For a specialist's encoder: songs in other languages do not need this input."""


Preprocessing = PreprocessingSpec | FeaturizedNgrams


@dataclass
class DecodeJob:
    """The inputs of one song, and the preprocessing that a decoder applies to them."""

    audio: Audio | None = None
    lyrics: str | None = None
    language: str | None = None
    preprocessing_by_encoder: Mapping[str, Preprocessing] = field(default_factory=dict)
    """Reuse one object for all jobs: it is sent to a decoder only when it changes."""
    skipped: Collection[str] = ()
    """The encoders whose input is not needed for this song."""
    timeline: bool = False
    """Whether to decode the full track, and return a `Timeline` instead of an array."""


@dataclass
class PreprocessedSong:
    """The encoder inputs that were computed from one song."""

    inputs: dict[str, Any] = field(default_factory=dict)
    """Keyed by encoder name."""
    embeddings: dict[str, Any] = field(default_factory=dict)
    """Keyed by encoder name: vectors that are already computed, and need no input."""
    language: str | None = None
    rejections: list[Reason] = field(default_factory=list)
    """The reasons for which inputs of the song were excluded from scoring."""
    audio_error: Reason | None = None
    """The reason for which the audio could not be read."""
    stage_seconds: dict[str, float] = field(default_factory=dict)
    """Elapsed time, keyed by stage: `fetch`, `decode` or `lyrics`."""
