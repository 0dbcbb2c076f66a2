"""Runs a `WorkerService` as a Celery worker, with the workarounds for Celery and kombu."""

import logging
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from celery import Celery, signals
from celery.app import trace
from celery.apps.worker import Worker
from celery.worker.request import Request
from kombu.transport import redis as transport
from kombu.transport.virtual.base import QoS
from redis import RedisError

from genretag.shared.errors import GenretagError
from genretag.shared.logs import configure_logging
from genretag.shared.settings import Settings
from genretag.worker.broker import TASK_NAME, create_celery_app, declare_queues

log = logging.getLogger(__name__)


class _FaultTolerantQoS(transport.QoS):
    """Frees a prefetch slot even if Redis is unavailable for the acknowledgement.

    kombu leaks the slot. Once every slot has leaked, a worker never polls Redis again, and so never
    detects the broken connection. The message may be redelivered, which is harmless.
    """

    def ack(self, delivery_tag: str) -> None:
        try:
            super().ack(delivery_tag)  # type: ignore[no-untyped-call]
        except RedisError:
            QoS.ack(self, delivery_tag)


class _UncancellableRequest(Request):  # type: ignore[misc]
    """Lets a chunk finish after Redis disconnects, where Celery would cancel it.

    A thread cannot be terminated, and the chunk's lease makes a redelivered message harmless.
    """

    def cancel(self, *_: object, **__: object) -> None:
        pass


@contextmanager
def exit_on_expected_error() -> Iterator[None]:
    """Log a `GenretagError` and exit with status 2, where `celery` would print a traceback."""
    try:
        yield
    except GenretagError as error:
        configure_logging()
        log.error("%s", error, extra={"event": "startup_failed"})
        sys.exit(2)


def create_worker_app(settings: Settings) -> Celery:
    """Create the Celery application. It opens no connection or model until a worker starts."""
    app = create_celery_app(settings)
    app.conf.worker_cancel_long_running_tasks_on_connection_loss = True  # False is deprecated

    class TaggingWorker(Worker):  # type: ignore[misc]
        def __init__(self, **options: Any) -> None:
            from genretag.worker.service import WorkerService  # imports torch

            configure_logging()
            # Any receiver of this signal stops Celery from configuring logging.
            signals.setup_logging.connect(lambda **_: None, weak=False)
            signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # until Celery installs its own
            with exit_on_expected_error():
                self.service = WorkerService(settings, request_shutdown=_request_warm_shutdown)
            try:
                thread_count = self.service.start()
            except BaseException:
                self.service.close()
                raise
            transport.Channel.QoS = _FaultTolerantQoS
            declare_queues(app, self.service.client.catalog.id)
            register_task = app.task(
                name=TASK_NAME, shared=False, typing=False, Request=_UncancellableRequest
            )
            register_task(self.service.process_chunk)
            signals.worker_shutting_down.connect(self._start_drain)
            # All threads share one model; CUDA and the decoders do not survive a fork.
            options |= {"pool": "threads", "pool_cls": "threads", "quiet": True}
            options |= {f"without_{feature}": True for feature in ("mingle", "gossip", "heartbeat")}
            options["concurrency"] = options.get("concurrency") or thread_count
            super().__init__(**options)

        def on_before_init(self, quiet: bool = False, **options: Any) -> None:
            """Celery's method without `check_privileges`, which guards against pickled messages."""
            self.quiet = quiet
            trace.setup_worker_optimizations(self.app, self.hostname)
            signals.celeryd_init.send(
                sender=self.hostname, instance=self, conf=self.app.conf, options=options
            )
            if os.geteuid() == 0:
                log.warning(
                    "The worker is running as root; use an unprivileged user.",
                    extra={"event": "running_as_root"},
                )

        def on_consumer_ready(self, consumer: object) -> None:
            super().on_consumer_ready(consumer)
            self.service.mark_ready()

        def start(self) -> None:
            try:
                super().start()
            finally:
                self.service.close()
            if self.service.device_error:
                self.exitcode = 2

        def _start_drain(self, **_: object) -> None:
            # This runs in a signal handler, which must not acquire locks.
            threading.Thread(target=self.service.drain).start()

    app.Worker = app.subclass_with_self(TaggingWorker)
    return app


def _request_warm_shutdown() -> None:
    os.kill(os.getpid(), signal.SIGTERM)
