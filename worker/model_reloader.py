"""Keeps a worker's model at the production version."""

import logging
import threading
import time
from typing import NamedTuple

import torch

from genretag.shared.errors import VersionError
from genretag.shared.inference.model import Model
from genretag.shared.models import Registry
from genretag.worker.metrics import WorkerMetrics

log = logging.getLogger(__name__)

LOAD_RETRY_SECONDS = 15  # a version may fail to load only because its upload is incomplete


class _LoadFailure(NamedTuple):
    version_name: str
    retry_at: float
    message: str


class ModelReloader:
    """Holds the production `model`, or the previous one while production fails to load."""

    def __init__(self, registry: Registry, device: torch.device, metrics: WorkerMetrics) -> None:
        self.model: Model | None = None
        self._registry, self._device, self._metrics = registry, device, metrics
        self._last_failure: _LoadFailure | None = None
        self._lock = threading.Lock()

    def reload_if_changed(self) -> None:
        """Load the production version unless it is loaded. Raise `GenretagError` if that fails."""
        with self._lock:
            name = self._registry.resolve_name("production")
            if self.model and self.model.name == name:
                return
            failure = self._last_failure
            if failure and failure.version_name == name and time.monotonic() < failure.retry_at:
                raise VersionError(failure.message)
            try:
                self.model = Model(self._registry.fetch_version(name), self._device)
            except VersionError as error:
                retry_at = time.monotonic() + LOAD_RETRY_SECONDS
                self._last_failure = _LoadFailure(name, retry_at, str(error))
                self._metrics.record_load_failure()
                log.error("%s", error, extra={"event": "model_refused", "version": name})
                raise
            self._metrics.record_model(self.model)
            log.info("Serving model %s", name, extra={"event": "model_loaded", "version": name})
