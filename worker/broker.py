"""Celery on Redis. A message is only a notification: the catalog holds the jobs' state."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import redis
from celery import Celery
from kombu.entity import Queue
from kombu.exceptions import KombuError
from redis.exceptions import AskError, ClusterCrossSlotError, ClusterDownError

from genretag.shared.catalog import JobBatch, Priority
from genretag.shared.errors import UnavailableError
from genretag.shared.settings import Settings
from genretag.worker.broker_url import SOCKET_OPTIONS, parse_broker_url

TASK_NAME = "genretag.tag_chunk"


class RedisClusterError(UnavailableError):
    """The broker is a Redis Cluster, which Celery's Redis transport does not support."""


def create_celery_app(settings: Settings) -> Celery:
    """Configure a Celery application for `settings.broker_url`, without connecting."""
    url, transport_options = parse_broker_url(settings.broker_url)
    # The explicit values override the CELERY_* variables and Django setup of a host application.
    app = Celery("genretag", broker=url, fixups=[], set_as_current=False)
    app.backend_cls = "disabled"
    app.conf.update(
        broker_read_url=url,
        broker_write_url=url,
        accept_content=["json"],
        task_acks_late=True,
        task_ignore_result=True,
        task_publish_retry=False,
        worker_pool="threads",
        worker_prefetch_multiplier=1,
        worker_enable_remote_control=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_channel_error_retry=True,
        broker_transport_options={
            **SOCKET_OPTIONS,
            **transport_options,
            "visibility_timeout": max(30, 2 * settings.lease_seconds),
            "unacked_restore_interval": 10,
            "unacked_restore_throttle": 1,
            "unacked_mutex_expire": 30,
            "queue_order_strategy": "priority",
        },
    )
    return app


def declare_queues(app: Celery, catalog_id: str) -> dict[Priority, str]:
    """Configure one queue per priority on `app`, highest first, and return their names.

    The names include `catalog_id`, so that several catalogs can share a Redis server. So do
    the keys of unacknowledged messages: kombu's defaults are common to all Celery applications in a
    Redis database, and our visibility timeout would redeliver their running tasks.
    """
    for key in ("unacked", "unacked_index", "unacked_mutex"):
        app.conf.broker_transport_options[f"{key}_key"] = f"genretag.{catalog_id}.{key}"
    names = {priority: f"genretag.{catalog_id}.{priority.name.lower()}" for priority in Priority}
    app.conf.task_queues = [Queue(name, routing_key=name) for name in names.values()]
    app.conf.task_default_queue = names[Priority.NEW]
    return names


class Broker:
    """The queues of one catalog. Methods raise `UnavailableError` if Redis is unreachable."""

    def __init__(self, settings: Settings, catalog_id: str) -> None:
        self._app = create_celery_app(settings)
        self._app.conf.broker_transport_options["max_retries"] = 0  # producers fail fast
        self.queues = declare_queues(self._app, catalog_id)

    def close(self) -> None:
        """Close the connections to Redis."""
        self._app.close()

    def publish_batches(self, batches: Iterable[JobBatch]) -> int:
        """Publish one message per chunk of `batches`, and return the number of songs."""
        song_count = 0
        for batch in batches:
            with self._acquire_producer() as producer:
                for chunk in batch.split_into_chunks():
                    self._app.send_task(
                        TASK_NAME,
                        args=[chunk],
                        argsrepr="(...)",
                        queue=self.queues[batch.priority],
                        producer=producer,
                        ignore_result=True,
                    )
            song_count += len(batch.song_numbers)
        return song_count

    def read_queue_depths(self) -> dict[Priority, int]:
        """Return the number of messages in each queue."""
        with self._acquire_producer() as producer:
            declare = producer.channel.queue_declare
            return {priority: declare(name).message_count for priority, name in self.queues.items()}

    def check_connection(self) -> None:
        """Raise `UnavailableError` unless Redis responds."""
        self.read_queue_depths()

    def read_eviction_policy(self) -> str | None:
        """Return Redis's `maxmemory-policy`, or None if a managed server does not report it."""
        with self._acquire_producer() as producer, producer.channel.conn_or_acquire() as client:
            try:
                policy: str | None = client.info("memory").get("maxmemory_policy")
            except redis.ResponseError:
                return None
            return policy

    def pop_chunk(self, priority: Priority) -> list[int] | None:
        """Remove and return the next chunk of a queue, if any, bypassing Celery's consumer."""
        with self._acquire_producer() as producer:
            message = producer.channel.basic_get(self.queues[priority], no_ack=True)
            return list(message.decode()[0][0]) if message else None

    def purge_queue(self, priority: Priority) -> None:
        """Delete all messages of the queue for `priority`."""
        with self._acquire_producer() as producer:
            producer.channel.queue_purge(self.queues[priority])

    @contextmanager
    def _acquire_producer(self) -> Iterator[Any]:
        try:
            with self._app.producer_or_acquire() as producer:
                yield producer
        except (KombuError, redis.RedisError, OSError) as error:
            if _is_cluster_error(error):
                raise RedisClusterError(
                    "GENRETAG_BROKER_URL names a Redis Cluster, which Celery cannot use: its "
                    "commands span hash slots. Use a standalone Redis, or Redis Sentinel."
                ) from error
            raise UnavailableError(
                f"Redis is unavailable ({str(error).rstrip('.')}). "
                "Start it, or check GENRETAG_BROKER_URL."
            ) from error


def _is_cluster_error(error: BaseException | None) -> bool:
    """Return whether `error`, or an error that it wraps, is a reply that only a cluster sends."""
    if error is None:
        return False
    return (
        isinstance(error, AskError | ClusterCrossSlotError | ClusterDownError)  # includes MOVED
        or "not allowed in cluster mode" in str(error)
        or _is_cluster_error(error.__cause__)
    )
