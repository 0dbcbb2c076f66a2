"""Extracts the excerpts of a track that an encoder receives, and normalizes their loudness."""

import io
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from genretag.shared.audio.decoder import AudioDecoder, Samples
from genretag.shared.errors import SongError
from genretag.shared.location import TimeRange
from genretag.shared.preprocessing_specs import ExcerptSpec
from genretag.shared.result import FailureCode, Reason

SILENCE_RMS = 10 ** (-75 / 20)
MIN_RELATIVE_RMS = 10 ** (-45 / 20)  # relative to the loudest excerpt; quieter ones are dropped
MIN_DURATION_SECONDS = 0.5
MIN_POSITION_RATIO = 0.75  # of the last excerpt's actual byte offset to its expected one


class Timeline(NamedTuple):
    """Excerpts with their start times."""

    starts: list[float]
    """In seconds."""
    excerpts: Samples


class _Candidate(NamedTuple):
    start: float
    samples: Samples
    rms: float


def extract_excerpts(
    file: io.RawIOBase,
    spec: ExcerptSpec,
    on_progress: Callable[[], None] = lambda: None,
    time_range: TimeRange | None = None,
) -> Samples | Reason:
    """Return up to `spec.excerpts` evenly spaced excerpts, as an (excerpts, samples) array.

    Return a `Reason` if the audio is silent or too short. Raise `SongError` if it is unreadable.
    """
    with AudioDecoder(file, spec.sr, on_progress, time_range) as decoder:
        if excerpts := _extract_by_seeking(file, decoder, spec):
            return _normalize_loudness(excerpts, spec)
    timeline = decode_full_track(file, spec, on_progress, time_range)
    return timeline if isinstance(timeline, Reason) else timeline.excerpts


def _normalize_loudness(excerpts: list[Samples], spec: ExcerptSpec) -> Samples:
    """Stack `excerpts`, remove their DC offsets, and apply one gain to reach `spec.rms_db`."""
    stacked = np.stack(excerpts)
    stacked -= stacked.mean(axis=1, keepdims=True)
    stacked *= 10 ** (spec.rms_db / 20) * stacked.size**0.5 / float(np.linalg.norm(stacked))
    return stacked


def _extract_by_seeking(
    file: io.RawIOBase, decoder: AudioDecoder, spec: ExcerptSpec
) -> list[Samples] | None:
    """Decode only the excerpts. Return None for a short or mostly silent track or a bad header."""
    duration, excerpt_seconds = decoder.duration_seconds, spec.samples / spec.sr
    interval_seconds = duration / spec.excerpts
    if interval_seconds < 1.25 * excerpt_seconds:
        return None
    if hasattr(file, "read_ahead_bytes"):
        bytes_per_second = decoder.byte_count / decoder.file_seconds
        read_seconds = 1.1 * excerpt_seconds + decoder.look_ahead_seconds
        file.read_ahead_bytes = int(bytes_per_second * read_seconds) + 16_384
    starts = [(i + 0.5) * interval_seconds - excerpt_seconds / 2 for i in range(spec.excerpts)]
    if spec.start is not None:
        starts = [min(spec.start * duration, duration - 1.1 * excerpt_seconds)]
    decoded = decoder.decode_excerpts(starts, spec.samples)
    # If the header understates the duration, the last excerpt's byte offset is too small.
    expected_position = decoder.byte_count * starts[-1] / decoder.file_seconds
    if 0 <= decoder.position < MIN_POSITION_RATIO * expected_position:
        return None
    excerpts = [decoded[i] for i in _find_audible_indices([*map(_compute_rms, decoded)])]
    return excerpts if 3 * len(excerpts) >= 2 * spec.excerpts else None


def decode_full_track(
    file: io.RawIOBase,
    spec: ExcerptSpec,
    on_progress: Callable[[], None],
    time_range: TimeRange | None = None,
) -> Timeline | Reason:
    """Decode all of `file`, and return up to `spec.excerpts` evenly spaced audible excerpts.

    Candidates are subsampled during decoding, so memory use is independent of the duration.
    """
    candidates: list[_Candidate] = []
    stride, audible_count, index = 1, 0, None
    with AudioDecoder(file, spec.sr, on_progress, time_range) as decoder:
        for index, segment in enumerate(_split_segments(decoder.iterate_blocks(), spec.samples)):
            if len(segment) < spec.samples and candidates:
                break
            if (rms := _compute_rms(segment)) < SILENCE_RMS:
                continue
            if len(segment) < MIN_DURATION_SECONDS * spec.sr:
                return Reason(
                    f"the audio is shorter than {MIN_DURATION_SECONDS} s", FailureCode.TOO_SHORT
                )
            if audible_count % stride == 0:
                tiled = np.resize(segment, spec.samples)
                candidates.append(_Candidate(index * spec.samples / spec.sr, tiled, rms))
            audible_count += 1
            if len(candidates) > max(2 * spec.excerpts, 128):
                candidates, stride = candidates[::2], 2 * stride
    if index is None:
        raise SongError(
            "the audio file is unreadable: no frame can be decoded", FailureCode.UNREADABLE
        )
    audible_indices = _find_audible_indices([candidate.rms for candidate in candidates])
    if not (candidates := [candidates[i] for i in audible_indices]):
        return Reason("the audio is silent", FailureCode.SILENT)
    count, offset = min(spec.excerpts, len(candidates)), spec.start or 0.5
    selected = [candidates[int((i + offset) * len(candidates) / count)] for i in range(count)]
    excerpts = _normalize_loudness([candidate.samples for candidate in selected], spec)
    return Timeline([candidate.start for candidate in selected], excerpts)


def _split_segments(blocks: Iterable[Samples], sample_count: int) -> Iterator[Samples]:
    """Yield segments of `sample_count` samples, then the remainder."""
    remainder = np.empty(0, np.float32)
    for block in blocks:
        remainder = np.concatenate([remainder, block])
        while len(remainder) >= sample_count:
            yield remainder[:sample_count]
            remainder = remainder[sample_count:]
    if len(remainder):
        yield remainder


def _find_audible_indices(levels: list[float]) -> list[int]:
    min_rms = max(SILENCE_RMS, MIN_RELATIVE_RMS * max(levels, default=0))
    return [i for i, level in enumerate(levels) if level >= min_rms]


def _compute_rms(samples: Samples) -> float:
    """Return the RMS of `samples` without their DC offset, which is inaudible."""
    centred = samples - samples.mean()
    return float(np.sqrt(centred @ centred / len(centred)))
