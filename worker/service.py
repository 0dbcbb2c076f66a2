"""The state of a worker process: one device, one model, and its periodic tasks."""

import logging
import os
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from genretag.shared.catalog import Priority
from genretag.shared.catalog.claims import JobStore
from genretag.shared.catalog.workers import record_heartbeat, unregister_worker
from genretag.shared.devices import describe_device, explain_unused_gpu
from genretag.shared.errors import DeviceError, GenretagError, UnavailableError
from genretag.shared.inference.pipeline import Pipeline
from genretag.shared.settings import Settings
from genretag.worker.chunk_processor import ChunkProcessor
from genretag.worker.context_task import start_context_task
from genretag.worker.health_server import start_health_server
from genretag.worker.metrics import WorkerMetrics
from genretag.worker.model_reloader import ModelReloader
from genretag.worker.periodic_task import PeriodicTask
from genretag.worker.recovery import JobRecovery
from genretag.worker.startup import ClientConnector

log = logging.getLogger(__name__)

RELOAD_INTERVAL_SECONDS = 1
HEARTBEAT_INTERVAL_SECONDS = 2
HEARTBEAT_TTL_SECONDS = 15
URGENT_POLL_INTERVAL_SECONDS = 0.2
MAX_CONNECTIONS_ON_CPU = 2  # a GPU worker stores results fast enough to need one per thread


class WorkerService:
    """Processes chunks with the production model, and reports health, metrics and heartbeats."""

    def __init__(self, settings: Settings, *, request_shutdown: Callable[[], None]) -> None:
        """Block until the catalog is available.

        `request_shutdown` is called once, from any thread, if the device becomes unusable.
        """
        self.device_error: DeviceError | None = None
        self._settings, self._request_shutdown = settings, request_shutdown
        self._device_error_lock = threading.Lock()
        self._name = f"{socket.gethostname()}:{os.getpid()}"
        self._metrics = WorkerMetrics()
        self._tasks: list[PeriodicTask] = []
        self._processor: ChunkProcessor | None = None
        self._reload_task: PeriodicTask | None = None
        self._heartbeat_task: PeriodicTask | None = None
        self._connector = ClientConnector(settings)
        start_health_server(
            settings,
            self._metrics.registry,
            check_liveness=self._check_liveness,
            check_readiness=self._check_readiness,
        )
        self.client = self._connector.wait_for_client()
        self._pipeline = Pipeline(settings, self._metrics)
        self._log_device()
        if self._pipeline.device.type == "cpu":
            self.client.catalog.limit_connections(MAX_CONNECTIONS_ON_CPU)
        self._metrics.register_pipeline(self._pipeline)
        self._reloader = ModelReloader(self.client.registry, self._pipeline.device, self._metrics)
        self._recovery = JobRecovery(self.client)

    def start(self) -> int:
        """Block until a model is loaded, and return how many chunks to process concurrently."""
        self._reload_task = PeriodicTask(self._reloader.reload_if_changed, RELOAD_INTERVAL_SECONDS)
        self._tasks.append(self._reload_task)
        while not self._reloader.model:
            time.sleep(0.05)
        self._processor = ChunkProcessor(
            JobStore(self.client.catalog, self._settings.lease_seconds),
            self._pipeline,
            self.client.broker.publish_batches,
            self._metrics,
            stall_timeout_seconds=max(120, 10 * self._settings.decode_timeout_seconds),
            outage_pause_seconds=1,
        )
        return self._processor.thread_count

    def mark_ready(self) -> None:
        """Start the heartbeat and the polling of the urgent queue, once Celery is consuming."""
        self._heartbeat_task = PeriodicTask(self._send_heartbeat, HEARTBEAT_INTERVAL_SECONDS)
        urgent_task = PeriodicTask(self._process_urgent_chunks, URGENT_POLL_INTERVAL_SECONDS)
        self._tasks += [self._heartbeat_task, urgent_task, start_context_task(self.client.catalog)]
        log.info("Worker is ready", extra={"event": "worker_ready", "worker": self._name})

    def process_chunk(self, numbers: list[int]) -> None:
        """Tag the songs `numbers`, and republish the jobs that require another version."""
        model = self._reloader.model
        assert model
        assert self._processor
        try:
            other_version_jobs = self._processor.process_chunk(numbers, model)
        except DeviceError as error:
            self._handle_device_error(error)
            return
        if not other_version_jobs:
            return
        with suppress(GenretagError):  # the required version may have just been promoted
            self._reloader.reload_if_changed()
        if self._reloader.model is not model:
            self.process_chunk(numbers)
            return
        with suppress(UnavailableError):
            self.client.broker.publish_batches(other_version_jobs)
        self._processor.draining.wait(1)  # lets a worker that has that version receive them

    def drain(self) -> None:
        """Finish the songs being decoded, release the others, and claim no more."""
        if self._processor:
            log.info("Draining", extra={"event": "worker_draining"})
            self._processor.drain()

    def close(self) -> None:
        """Stop all tasks and the pipeline, and unregister the worker."""
        for task in self._tasks:
            task.stop()
        if self._processor:
            self._processor.close()
        self._pipeline.close()
        with suppress(UnavailableError):
            unregister_worker(self.client.catalog, self._name)
        self.client.catalog.close()

    def _log_device(self) -> None:
        device = self._pipeline.device
        extra = {"event": "device_selected", "device": str(device)}
        log.info("Using device %s", describe_device(device), extra=extra)
        if explanation := explain_unused_gpu(device, self._settings.device):
            log.warning("%s", explanation, extra={"event": "gpu_unused"})

    def _handle_device_error(self, error: DeviceError) -> None:
        with self._device_error_lock:
            if not self.device_error:
                self.device_error = error
                log.error("%s", error, extra={"event": "device_failed"})
                self._request_shutdown()

    def _process_urgent_chunks(self) -> None:
        """Poll directly: Celery waits for a free thread, which takes long during a backfill."""
        assert self._processor
        while not self._processor.draining.is_set() and (
            chunk := self.client.broker.pop_chunk(Priority.URGENT)
        ):
            self.process_chunk(chunk)

    def _send_heartbeat(self) -> None:
        """Also requeue expired jobs and check Redis. An error here makes the worker unready."""
        model = self._reloader.model
        assert model
        self._recovery.requeue_expired_jobs()
        record_heartbeat(
            self.client.catalog,
            self._name,
            model=model.name,
            device=str(model.device),
            ttl_seconds=HEARTBEAT_TTL_SECONDS,
        )
        self.client.broker.check_connection()

    def _check_liveness(self) -> str | None:
        if self._processor and self._processor.is_stalled:
            return "The worker is stalled: it holds jobs and is making no progress."
        return None

    def _check_readiness(self) -> str | None:
        if not self._processor:
            model_error = self._reload_task and self._reload_task.last_error
            return self._connector.last_error or model_error or "The worker is starting."
        if self._processor.draining.is_set():
            return "The worker is draining."
        if not self._heartbeat_task:
            return self._check_liveness() or "The worker is connecting to Redis."
        return self._check_liveness() or self._heartbeat_task.last_error
