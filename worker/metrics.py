"""The worker's Prometheus metrics."""

import collections
import logging
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import psutil
import torch
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from genretag.shared.inference.model import Model
from genretag.shared.inference.pipeline import Pipeline
from genretag.shared.result import ERROR_CODES, FailureCode, Result
from genretag.worker.chunk_processor import ChunkObserver

log = logging.getLogger(__name__)

OUTCOMES = ("tagged", "undecided", "failed")
STAGES = ("claim", "fetch", "decode", "lyrics", "model", "write")
MAX_GENRE_LABELS = 50  # bounds the cardinality of `genretag_tags_total`


class _MemoryUsage(NamedTuple):
    used_bytes: int
    total_bytes: int


class WorkerMetrics(ChunkObserver):
    """Records the events of a worker in the Prometheus `registry`."""

    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._songs = Counter(
            "genretag_songs", "Songs whose result was written.", ["outcome"], registry=registry
        )
        self._failures = Counter(
            "genretag_failures", "Failed songs, by reason code.", ["reason"], registry=registry
        )
        self._tags = Counter(
            "genretag_tags", "Tagged songs, by top genre.", ["genre"], registry=registry
        )
        self._genre_labels: set[str] = set()
        self._deferrals = Counter(
            "genretag_deferrals",
            "Songs deferred because a dependency was unavailable.",
            registry=registry,
        )
        stage_seconds = Histogram(
            "genretag_stage_seconds",
            "Time per song to fetch, decode or preprocess lyrics; per batch in the model; "
            "per chunk to claim or write.",
            ["stage"],
            buckets=(0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10),
            registry=registry,
        )
        self._batch_sizes = Histogram(
            "genretag_batch_songs",
            "Songs per model batch.",
            buckets=(1, 2, 4, 8, 16, 32, 64),
            registry=registry,
        )
        self._model_info = Gauge(
            "genretag_model_info",
            "The version that this worker serves.",
            ["version", "recipe", "device"],
            registry=registry,
        )
        self._load_failures = Counter(
            "genretag_model_load_failures",
            "Failed attempts to load the production version.",
            registry=registry,
        )
        for outcome in OUTCOMES:
            self._songs.labels(outcome)
        for code in ERROR_CODES:
            self._failures.labels(code.value)
        self._stage_histograms = {stage: stage_seconds.labels(stage) for stage in STAGES}

    def register_pipeline(self, pipeline: Pipeline) -> None:
        """Export the capacity of `pipeline`: stage concurrency, batch size and device memory."""
        slots = Gauge(
            "genretag_stage_slots",
            "The maximum concurrency of a stage.",
            ["stage"],
            registry=self.registry,
        )
        for stage, slot_count in pipeline.stage_concurrency.items():
            slots.labels(stage).set(slot_count)
        Gauge(
            "genretag_batch_limit_songs",
            "The maximum batch size for an audio network or a transformer.",
            registry=self.registry,
        ).set_function(lambda: pipeline.batch_size)
        Gauge(
            "genretag_device_memory_used_bytes",
            "GPU memory in use; on a CPU, host memory.",
            registry=self.registry,
        ).set_function(lambda: _read_memory_usage(pipeline.device).used_bytes)
        Gauge(
            "genretag_device_memory_limit_bytes",
            "Total GPU memory; on a CPU, host memory.",
            registry=self.registry,
        ).set_function(lambda: _read_memory_usage(pipeline.device).total_bytes)

    def observe_stage(self, name: str, seconds: float) -> None:
        self._stage_histograms[name].observe(seconds)

    def observe_batch(self, song_count: int, seconds: float) -> None:
        self._batch_sizes.observe(song_count)
        self.observe_stage("model", seconds)

    def record_results(self, results: Sequence[Result]) -> None:
        for outcome, count in collections.Counter(result.status for result in results).items():
            self._songs.labels(outcome).inc(count)
        top_genres = (result.predicted[0] for result in results if result.predicted)
        for genre, count in collections.Counter(top_genres).items():
            self._tags.labels(genre if genre in self._genre_labels else "other").inc(count)
        for result in results:
            if result.status == "failed":
                self._failures.labels((result.reason_code or FailureCode.OTHER).value).inc()

    def record_deferrals(self, counts_by_reason: Mapping[str, int]) -> None:
        for reason, count in counts_by_reason.items():
            self._deferrals.inc(count)
            log.warning("%s", reason, extra={"event": "songs_deferred", "songs": count})

    def record_model(self, model: Model) -> None:
        """Export `model` as the served version, and switch the `genre` labels to its genres."""
        genre_labels = set(model.manifest.genres[:MAX_GENRE_LABELS])
        for obsolete in self._genre_labels - genre_labels:
            self._tags.remove(obsolete)
        for genre in genre_labels:
            self._tags.labels(genre)
        self._genre_labels = genre_labels
        self._model_info.clear()
        self._model_info.labels(model.name, model.manifest.recipe, str(model.device)).set(1)

    def record_load_failure(self) -> None:
        """Count a failed attempt to load the production version."""
        self._load_failures.inc()


def _read_memory_usage(device: torch.device) -> _MemoryUsage:
    if device.type == "cuda":
        free_bytes, total_bytes = torch.cuda.mem_get_info(device)
    else:
        host_memory = psutil.virtual_memory()
        free_bytes, total_bytes = host_memory.available, host_memory.total
    return _MemoryUsage(used_bytes=total_bytes - free_bytes, total_bytes=total_bytes)
