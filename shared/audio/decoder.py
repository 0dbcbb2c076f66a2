"""Decodes an audio file with PyAV into mono samples at a requested sample rate."""

import io
import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any, Self, cast

import av
import numpy as np
import soxr
from av.stream import Disposition
from numpy.typing import NDArray

from genretag.shared.audio.demuxer_input import DemuxerInput
from genretag.shared.errors import SongError
from genretag.shared.location import TimeRange
from genretag.shared.result import FailureCode

Samples = NDArray[np.float32]

# FFmpeg detects the format from the content. Without this list it would open a playlist's entries.
ALLOWED_CONTAINERS = (
    "aac,ac3,aiff,amr,ape,asf,au,caf,dsf,dts,eac3,flac,iff,matroska,mov,mp3,mpc,mpc8,ogg,tta,w64,"
    "wav,wv"
)
OPEN_OPTIONS = {
    "format_whitelist": ALLOWED_CONTAINERS,
    "protocol_whitelist": "none",
    "fflags": "+fastseek",  # otherwise a seek in an MP3 reads all preceding bytes
    "probesize": "32768",
}
PREROLL_SECONDS = 0.08  # discarded after a seek, while the codec rebuilds its state
GAP_SECONDS = 0.01  # exceeds half the length of the resampler's filter
BLOCK_SECONDS = 10
RESAMPLER_QUALITY = "MQ"
MIN_BYTE_SEEK_SECONDS = 5  # a byte seek is accurate to one Ogg page, which may span a second
FLAC_LOOK_AHEAD_SECONDS = 1.5  # FFmpeg validates a frame by the ten headers that follow it
MAX_SEEK_ERROR = 0.1  # as a fraction of the duration
MAX_CONSECUTIVE_BAD_PACKETS = 2000
MAX_SAMPLE_MAGNITUDE = 2.0**24  # floats may be on an integer scale; larger ones are corrupt


class AudioDecoder:
    """Decodes the default audio stream of a file to mono float32 samples."""

    def __init__(
        self,
        file: io.RawIOBase,
        sr: int,
        on_progress: Callable[[], None],
        time_range: TimeRange | None = None,
    ) -> None:
        """Open `file` for decoding at `sr` Hz. `on_progress` is called for each decoded block.

        With `time_range`, only that part is decoded, and all times are relative to its start.
        """
        self.sr, self.time_range = sr, time_range
        self._on_progress = on_progress
        self._packet: av.Packet[Any] | None = None
        demuxer_input = DemuxerInput(file)
        self.byte_count = demuxer_input.size
        """The size of the file without a leading tag, which `position` also excludes."""
        try:
            self._container = av.open(
                demuxer_input,
                "r",
                # A fast seek in a long VBR MP3 can miss by seconds, and reach another track.
                container_options=OPEN_OPTIONS | ({"fflags": "-fastseek"} if time_range else {}),
                options={"max_pixels": "1"},  # otherwise FFmpeg decodes the cover art
                buffer_size=8192,
            )
        except av.FFmpegError:
            raise SongError(
                "the audio file is unreadable: it is corrupt or in an unsupported format",
                FailureCode.UNREADABLE,
            ) from None
        self._stream = max(
            (stream for stream in self._container.streams.audio if stream.codec_context),
            key=lambda stream: bool(stream.disposition & Disposition.default),
            default=None,
        )
        if self._stream is None:
            self._container.close()
            raise SongError(
                "the audio file is unreadable: it has no audio stream", FailureCode.UNREADABLE
            )
        self._stream.codec_context.thread_count = 1

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._container.close()

    @property
    def duration_seconds(self) -> float:
        """The duration of the file or of its time range, according to the header."""
        start, end = self.time_range or (0, None)
        return max(0, min(self.file_seconds, end or self.file_seconds) - start)

    @property
    def file_seconds(self) -> float:
        """The duration in the header, which may be incorrect; 0 if there is none."""
        return max(0, self._container.duration or 0) / av.time_base

    @property
    def look_ahead_seconds(self) -> float:
        """How far the demuxer reads beyond the packet that it returns."""
        return FLAC_LOOK_AHEAD_SECONDS if self._container.format.name == "flac" else 0

    @property
    def position(self) -> int:
        """The byte offset of the last demuxed packet; -1 at the end of the file or if unknown."""
        position = None if self._packet is None else self._packet.pos
        return -1 if position is None else position

    def decode_excerpts(self, starts: Iterable[float], sample_count: int) -> list[Samples]:
        """Decode `sample_count` samples near each time in `starts`, omitting incomplete ones.

        Return an empty list if a FLAC seek exceeds `MAX_SEEK_ERROR`, as with an incorrect duration.
        """
        preroll_length = round(PREROLL_SECONDS * self.sr)
        seconds = (preroll_length + sample_count + 8) / self.sr
        resampler_by_rate: dict[int, _ExcerptResampler] = {}
        fifo = av.AudioFifo()  # shared, so that its buffer is allocated once
        for start in starts:
            try:
                self._seek_to_time(start)
            except av.FFmpegError:
                continue
            blocks = self._decode_blocks(seconds, fifo)
            block, rate = next(blocks, (np.empty(0, np.float32), self.sr))
            if self._has_missed_seek(start + seconds):
                return []
            if len(block) >= (length := int(seconds * rate)):
                if rate not in resampler_by_rate:
                    resampler_by_rate[rate] = _ExcerptResampler(rate, self.sr, length)
                resampler_by_rate[rate].add_block(block[:length])
        return [
            excerpt[preroll_length:][:sample_count]
            for resampler in resampler_by_rate.values()
            for excerpt in resampler.flush_blocks()
        ]

    def iterate_blocks(self) -> Iterator[Samples]:
        """Yield the remaining audio, in blocks of about `BLOCK_SECONDS`."""
        if self.time_range and self.time_range.start and self._packet is None:
            with suppress(av.FFmpegError):  # without a seek, the preceding frames are discarded
                self._seek_to_time(-min(PREROLL_SECONDS, self.time_range.start))
        blocks = self._decode_blocks(BLOCK_SECONDS, av.AudioFifo())
        return (soxr.resample(block, rate, self.sr, RESAMPLER_QUALITY) for block, rate in blocks)

    def _seek_to_time(self, seconds: float) -> None:
        """Seek to approximately `seconds`.

        Ogg and FLAC need not have an index, and FFmpeg's bisection reads several times the size of
        an excerpt. For them, the byte offset is estimated from the last packet and the remaining
        mean bit rate.
        """
        start_time, format_name = self._container.start_time or 0, self._container.format.name
        if self.time_range:
            seconds += self.time_range.start
        elif format_name in ("ogg", "flac"):
            if format_name == "flac" and self._packet is None:  # locates the end of the metadata
                next(self._decode_frames(), None)
            if (offset := self._estimate_byte_offset(seconds)) is not None:
                self._container.seek(offset, unsupported_byte_offset=True)
                return
        self._container.seek(start_time + round(seconds * av.time_base))

    def _has_missed_seek(self, expected_seconds: float) -> bool:
        if self.time_range or self._container.format.name != "flac":
            return False
        seconds, tolerance = self._get_packet_seconds(), MAX_SEEK_ERROR * self.duration_seconds
        return seconds is not None and abs(seconds - expected_seconds) > tolerance

    def _get_packet_seconds(self) -> float | None:
        """Return the time of the last demuxed packet, if it has one."""
        if (packet := self._packet) is None or packet.pts is None:
            return None
        return float(packet.pts * packet.time_base) - self._start_seconds

    @property
    def _start_seconds(self) -> float:
        """The timestamp of the file's first sample."""
        return (self._container.start_time or 0) / av.time_base

    def _estimate_byte_offset(self, seconds: float) -> int | None:
        """Return None unless `seconds` is well after the last packet."""
        packet_seconds, duration = self._get_packet_seconds(), self.duration_seconds
        if packet_seconds is None or self.position < 0:
            return None
        if not 0 <= packet_seconds < seconds - MIN_BYTE_SEEK_SECONDS or seconds >= duration:
            return None
        fraction = (seconds - packet_seconds) / (duration - packet_seconds)
        return self.position + round((self.byte_count - self.position) * fraction)

    def _decode_blocks(self, seconds: float, fifo: av.AudioFifo) -> Iterator[tuple[Samples, int]]:
        """Yield mono blocks of `seconds` with their sample rate. A format change ends a block."""
        block_length = 0.0
        frames = self._decode_frames()
        if self.time_range:
            frames = self._filter_frames(frames, self.time_range)
        for frame in frames:
            frame.pts = None
            try:
                fifo.write(frame)
            except ValueError:
                yield from self._drain_fifo(fifo)
                fifo, block_length = av.AudioFifo(), 0.0
                fifo.write(frame)
            block_length = block_length or seconds * frame.sample_rate
            if fifo.samples >= block_length:
                yield from self._drain_fifo(fifo)
        yield from self._drain_fifo(fifo)

    def _filter_frames(
        self, frames: Iterator[av.AudioFrame], time_range: TimeRange
    ) -> Iterator[av.AudioFrame]:
        """Yield the `frames` whose midpoint is within `time_range`."""
        (start, end), time, offset = time_range, None, self._start_seconds
        for frame in frames:
            if frame.time is not None:
                time = frame.time - offset
            duration = frame.samples / frame.sample_rate
            time = (time or 0) + duration
            if end is not None and time - duration / 2 >= end:
                return
            if time - duration / 2 >= start:
                yield frame

    def _decode_frames(self) -> Iterator[av.AudioFrame]:
        """Yield the decoded frames, skipping corrupt packets."""
        assert self._stream
        decode = self._stream.codec_context.decode
        bad_packet_count = 0
        while bad_packet_count < MAX_CONSECUTIVE_BAD_PACKETS:
            try:
                for packet in self._container.demux(self._stream):
                    self._packet = packet
                    for frame in decode(packet):
                        bad_packet_count = 0
                        yield frame
                return
            except (av.EOFError, IndexError):  # PyAV raises IndexError on a stream added late
                return
            except av.FFmpegError:
                bad_packet_count += 1

    def _drain_fifo(self, fifo: av.AudioFifo) -> Iterator[tuple[Samples, int]]:
        if frame := fifo.read():
            self._on_progress()
            yield _downmix_frame(frame), frame.sample_rate


class _ExcerptResampler:
    """Resamples blocks of equal length as one stream, to initialize the resampler only once.

    Silence separates the blocks, and each starts on an output sample.
    """

    def __init__(self, input_rate: int, output_rate: int, block_length: int) -> None:
        self._stream = soxr.ResampleStream(input_rate, output_rate, 1, quality=RESAMPLER_QUALITY)
        period = input_rate // math.gcd(input_rate, output_rate)
        padded_length = period * math.ceil((block_length + GAP_SECONDS * input_rate) / period)
        self._gap = np.zeros(padded_length - block_length, np.float32)
        self._output_length = padded_length * output_rate // input_rate
        self._chunks: list[Samples] = []

    def add_block(self, block: Samples) -> None:
        self._chunks += map(self._stream.resample_chunk, (block, self._gap))

    def flush_blocks(self) -> Samples:
        """Return the resampled blocks, as the rows of a matrix."""
        tail = self._stream.resample_chunk(self._gap[:0], last=True)
        return np.concatenate([*self._chunks, tail]).reshape(-1, self._output_length)


def _downmix_frame(frame: av.AudioFrame) -> Samples:
    channels = frame.layout.nb_channels
    if channels > 2 or frame.format.name not in ("fltp", "s16"):  # a resampler is slow to create
        layout = "mono" if channels == 1 else "stereo"
        (frame,) = av.AudioResampler("fltp", layout).resample(frame)
    if frame.format.name == "s16":
        planes = list(frame.to_ndarray().reshape(-1, channels).T.astype(np.float32, "C") / 2**15)
    else:
        planes = [np.frombuffer(cast(bytes, p), np.float32, frame.samples) for p in frame.planes]
    left, right = planes[0], planes[-1]
    with np.errstate(all="ignore"):
        power = left @ left + right @ right
        if not power < MAX_SAMPLE_MAGNITUDE**2:
            left, right = (np.where(np.abs(x) <= MAX_SAMPLE_MAGNITUDE, x, 0) for x in (left, right))
            power = left @ left + right @ right
    # Channels in opposite phase would cancel out.
    mono: Samples = left - right if left @ right < -0.25 * power else left + right
    mono *= 0.5
    return mono
