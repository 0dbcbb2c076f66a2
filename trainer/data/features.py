"""Feature extraction: runs songs through the inference pipeline's decoders into the cache."""

import hashlib
import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from typing import NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray

from genretag.shared.encoders.embeddings import EmbeddingCodec
from genretag.shared.errors import SongError
from genretag.shared.inference.pipeline import Pipeline, submit_in_order
from genretag.shared.preprocessing_specs import PreprocessedSong
from genretag.shared.progress import ProgressCallback, ignore_progress
from genretag.shared.readers.file_signatures import attach_signatures
from genretag.shared.settings import Settings
from genretag.shared.song import Song
from genretag.trainer.data.extractors import Array, Extractor
from genretag.trainer.data.feature_cache import FeatureCache

log = logging.getLogger(__name__)

Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Features:
    """One extractor's arrays for a sequence of songs, read from the cache on demand."""

    extractor: Extractor
    cache: FeatureCache
    keys: list[bytes | None]
    """Each song's cache key, or None if the song has no features."""
    excluded_keys: list[bytes] = field(default_factory=list)
    """The cache keys of the songs that `select_rows` excluded, such as unlabelled ones."""
    stored_arrays: Mapping[bytes, Array] = field(default_factory=dict)
    """The embeddings that the catalog stored, by key. They are not copied to the cache."""

    @property
    def is_available(self) -> Mask:
        """The mask of the songs that have an array."""
        return np.array([key is not None for key in self.keys], bool)

    @property
    def fingerprint(self) -> bytes:
        """A hash of all cache keys, which changes if any song's input changes."""
        return hashlib.sha256(
            b" ".join(key or b"" for key in (*self.keys, *self.excluded_keys))
        ).digest()

    def iter_arrays(self, rows: Iterable[int]) -> Iterator[Array]:
        """Yield the array of each of `rows`, which must be available."""
        for row in rows:
            key = self.keys[row] or b""
            yield (
                self.stored_arrays[key] if key in self.stored_arrays else self.cache.read_array(key)
            )

    def stack_rows(self, rows: Iterable[int]) -> torch.Tensor:
        """Return the arrays of `rows` as one float32 tensor."""
        return torch.from_numpy(np.stack(list(self.iter_arrays(rows)))).float()

    def select_rows(self, keep_mask: Mask) -> Self:
        """Return the features of the songs in `keep_mask`."""
        pairs = list(zip(self.keys, keep_mask, strict=True))
        excluded_keys = [key for key, is_kept in pairs if key and not is_kept]
        return replace(
            self, keys=[key for key, is_kept in pairs if is_kept], excluded_keys=excluded_keys
        )


@dataclass
class Extraction:
    """The features by extractor name, and the errors of the songs that failed."""

    features: dict[str, Features]
    errors: dict[str, str]
    """Messages by song id."""


class _PendingSong(NamedTuple):
    """A song, and its keys that are not in the cache, by extractor name."""

    song: Song
    keys: dict[str, bytes]


def extract_features(
    settings: Settings,
    cache: FeatureCache,
    songs: Sequence[Song],
    extractors: Mapping[str, Extractor],
    progress: ProgressCallback = ignore_progress,
) -> Extraction:
    """Apply `extractors` to `songs`, computing only the arrays that `cache` lacks."""
    keys, stored_arrays = _compute_cache_keys(settings, songs, extractors)

    def has_array(key: bytes) -> bool | None:
        return key in stored_arrays or cache.has_array(key)

    pending_songs = [
        _PendingSong(song, missing_keys)
        for song, song_keys in zip(songs, keys, strict=True)
        if (
            missing_keys := {name: key for name, key in song_keys.items() if has_array(key) is None}
        )
    ]
    errors = (
        _fill_cache(settings, cache, pending_songs, extractors, progress) if pending_songs else {}
    )
    for message in dict.fromkeys(errors.values()):
        song_ids = [song_id for song_id, song_error in errors.items() if song_error == message]
        log.warning("For %d of the songs, such as %s, %s.", len(song_ids), song_ids[0], message)
    features = {
        name: Features(
            extractor,
            cache,
            [
                song_keys[name] if name in song_keys and has_array(song_keys[name]) else None
                for song_keys in keys
            ],
            stored_arrays=stored_arrays,
        )
        for name, extractor in extractors.items()
    }
    return Extraction(features, errors)


def _compute_cache_keys(
    settings: Settings, songs: Sequence[Song], extractors: Mapping[str, Extractor]
) -> tuple[list[dict[str, bytes]], dict[bytes, Array]]:
    """Return each song's cache keys by extractor name, and the stored embeddings by key.

    The audio file of a song whose stored embedding covers every audio extractor is not accessed.
    """
    release = version("genretag")  # decoding and normalization may differ between releases

    def compute_key(name: str, content: object) -> bytes:
        description = repr((release, extractors[name].identity, content))
        return hashlib.blake2b(description.encode(), digest_size=16).digest()

    codec = EmbeddingCodec(
        {name: extractor.encoder for name, extractor in extractors.items() if extractor.encoder}
    )
    audio_names = {
        name for name, extractor in extractors.items() if extractor.spec.input == "audio"
    }
    embeddings = [codec.unpack_embeddings(song.embeddings) for song in songs]
    signed_songs = [
        Song(song.id, song.audio if audio_names - vectors.keys() else None)
        for song, vectors in zip(songs, embeddings, strict=True)
    ]
    attach_signatures(signed_songs, settings.root_map)
    keys, stored_arrays = [], {}
    for song, signed_song, vectors in zip(songs, signed_songs, embeddings, strict=True):
        audio = signed_song.audio
        content = {"audio": audio and (audio.location, audio.signature), "lyrics": song.lyrics}
        inputs = {name: content[extractor.spec.input] for name, extractor in extractors.items()}
        song_keys = {
            name: compute_key(name, song_input) for name, song_input in inputs.items() if song_input
        }
        for name, vector in vectors.items():
            song_keys[name] = compute_key(name, vector.tobytes())
            stored_arrays[song_keys[name]] = vector
        keys.append(song_keys)
    return keys, stored_arrays


def _fill_cache(
    settings: Settings,
    cache: FeatureCache,
    pending_songs: list[_PendingSong],
    extractors: Mapping[str, Extractor],
    progress: ProgressCallback,
) -> dict[str, str]:
    """Extract and cache the features of `pending_songs`. Return error messages by song id."""

    @torch.inference_mode()
    def extract_batch(batch: Sequence[PreprocessedSong]) -> Sequence[PreprocessedSong]:
        for name, extractor in extractors.items():
            if applicable_songs := [song for song in batch if name in song.inputs]:
                arrays = extractor.extract([song.inputs[name] for song in applicable_songs])
                for song, array in zip(applicable_songs, arrays, strict=True):
                    song.embeddings[name] = array
        return [replace(song, inputs={}) for song in batch]

    errors = {}
    preprocessing_by_name = {
        name: extractor.preprocessing for name, extractor in extractors.items()
    }
    with Pipeline(settings) as pipeline:

        def submit_song(pending: _PendingSong) -> Future[PreprocessedSong]:
            song, keys = pending
            song = replace(song, language="und")
            return pipeline.submit_song(
                song,
                preprocessing_by_name,
                extract_batch,
                skipped=preprocessing_by_name.keys() - keys,
            )

        submitted = submit_in_order(pending_songs, submit_song, pipeline.capacity)
        for done_count, ((song, keys), future) in enumerate(submitted, start=1):
            progress("Extracting features", done_count, len(pending_songs))
            try:
                preprocessed = future.result()
            except SongError as error:
                errors[song.id] = str(error)
                continue
            if preprocessed.audio_error:
                errors[song.id] = preprocessed.audio_error.message
            for name, key in keys.items():
                # An audio error is not cached, because it may be transient.
                if not preprocessed.audio_error or name in preprocessed.embeddings:
                    cache.write_array(key, preprocessed.embeddings.get(name))
    return errors
