"""The stages shared by tagging and training: the decoder pool, then the batcher."""

from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from concurrent.futures import Future
from typing import Any, Self

from genretag.shared.decoding.pool import MAX_IN_FLIGHT, DecodeRequest, DecoderPool
from genretag.shared.devices import MemoryPinner, limit_thread_pools, select_device
from genretag.shared.inference.batcher import (
    MAX_BATCH_SIZE,
    MAX_THREAD_COUNT,
    Batcher,
    BatchFunction,
)
from genretag.shared.location import relocate_audio
from genretag.shared.preprocessing_specs import DecodeJob, PreprocessedSong, Preprocessing, TextSpec
from genretag.shared.settings import Settings
from genretag.shared.song import Song


class PipelineObserver:
    """Receives stage timings. This base class discards them."""

    def observe_stage(self, name: str, seconds: float) -> None:
        """Record that one song or batch spent `seconds` in the stage `name`."""

    def observe_batch(self, song_count: int, seconds: float) -> None:
        """Record that a batch of `song_count` songs took `seconds`."""


class Pipeline:
    """Preprocesses songs in decoder processes, and passes them to a function in batches."""

    def __init__(self, settings: Settings, observer: PipelineObserver | None = None) -> None:
        self.device = select_device(settings.device)
        self._root_map = settings.root_map
        self._observer = observer or PipelineObserver()
        cpu_count = limit_thread_pools()
        thread_count = min(cpu_count, MAX_THREAD_COUNT.get(self.device.type, 1))
        self.decoder_count = settings.decoders or (
            thread_count if self.device.type == "cpu" else cpu_count
        )
        batch_size = MAX_BATCH_SIZE.get(self.device.type, 16)
        self.capacity = self.decoder_count * MAX_IN_FLIGHT + (thread_count + 1) * batch_size
        """The number of songs in flight that saturates every stage."""
        self.stage_concurrency = {
            "fetch": self.decoder_count * MAX_IN_FLIGHT,
            "model": thread_count,
        }
        self.stage_concurrency |= dict.fromkeys(("decode", "lyrics"), self.decoder_count)
        self._pinner = MemoryPinner(self.device)
        self._pool = DecoderPool(
            self.decoder_count,
            settings.decode_timeout_seconds,
            buffered_count=(thread_count + 2) * batch_size,
            pin_memory=self._pinner.pin_memory,
        )
        self._batcher = Batcher(
            self.device,
            max_batch_size=batch_size,
            thread_count=thread_count,
            on_batch=self._observer.observe_batch,
        )

    @property
    def batch_size(self) -> int:
        """The current maximum batch size, which decreases after an out-of-memory error."""
        return self._batcher.max_batch_size

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop the decoder processes and the batcher's threads."""
        self._pool.close()
        self._batcher.close()
        self._pinner.close()

    def submit_song(
        self,
        song: Song,
        preprocessing_by_encoder: Mapping[str, Preprocessing],
        batch_function: BatchFunction,
        *,
        embeddings: dict[str, Any] | None = None,
        skipped: Collection[str] = (),
        priority: int = 0,
        timeline: bool = False,
    ) -> Future[Any]:
        """Queue `song`, and return a future of its element of `batch_function(batch)`.

        The batch is a sequence of `PreprocessedSong`. No input is computed for the encoders named
        in `embeddings` or in `skipped`.
        """
        embeddings = embeddings or {}
        skipped = (*embeddings, *skipped)
        required_inputs = {
            spec.input for name, spec in preprocessing_by_encoder.items() if name not in skipped
        }
        audio = song.audio if "audio" in required_inputs else None
        job = DecodeJob(
            audio=relocate_audio(audio, self._root_map) if audio else None,
            lyrics=song.lyrics if "lyrics" in required_inputs or not song.language else None,
            language=song.language,
            preprocessing_by_encoder=preprocessing_by_encoder,
            skipped=skipped,
            timeline=timeline,
        )
        future: Future[Any] = Future()
        needs_decoder = bool(job.audio or job.lyrics)
        is_lightweight = not job.audio and not any(
            isinstance(spec, TextSpec) for spec in preprocessing_by_encoder.values()
        )

        def enqueue_song(preprocessed: PreprocessedSong) -> None:
            preprocessed.embeddings.update(embeddings)
            for stage, seconds in preprocessed.stage_seconds.items():
                self._observer.observe_stage(stage, seconds)
            flush = needs_decoder and self._pool.is_idle
            self._batcher.enqueue_item(
                batch_function,
                preprocessed,
                future,
                priority,
                flush=flush,
                is_lightweight=is_lightweight,
            )

        if needs_decoder:
            self._pool.submit_request(DecodeRequest(priority, job, future, enqueue_song))
        else:
            future.set_running_or_notify_cancel()
            enqueue_song(PreprocessedSong(language=song.language))
        return future


def submit_in_order[T](
    items: Iterable[T], submit: Callable[[T], Future[Any]], max_in_flight: int
) -> Iterator[tuple[T, Future[Any]]]:
    """Yield each item with its future, in order, submitting up to `max_in_flight` ahead.

    Closing the generator cancels the futures that it has not yielded.
    """
    in_flight: deque[tuple[T, Future[Any]]] = deque()
    try:
        for item in items:
            in_flight.append((item, submit(item)))
            if len(in_flight) >= max_in_flight:
                yield in_flight.popleft()
        while in_flight:
            yield in_flight.popleft()
    finally:
        for _, future in in_flight:
            future.cancel()
