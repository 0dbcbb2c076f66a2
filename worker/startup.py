"""Connects a worker or a scheduler to its catalog and broker at start-up."""

import logging
import time

from genretag.shared.errors import UnavailableError
from genretag.shared.settings import Settings
from genretag.worker.broker import RedisClusterError
from genretag.worker.broker_url import parse_broker_url
from genretag.worker.client import Client

log = logging.getLogger(__name__)

RETRY_INTERVAL_SECONDS = 1


class ClientConnector:
    """Opens a `Client`, waiting for as long as its catalog is unavailable."""

    def __init__(self, settings: Settings) -> None:
        self.last_error: str | None = None
        """Why the catalog cannot be opened, while `wait_for_client` is waiting."""
        self._settings = settings

    def wait_for_client(self) -> Client:
        """Return a client. Raise `GenretagError` for a configuration that waiting cannot fix."""
        parse_broker_url(self._settings.broker_url)
        while not (client := self._open_client()):
            time.sleep(RETRY_INTERVAL_SECONDS)
        try:
            client.broker.check_connection()
        except RedisClusterError:
            client.close()
            raise
        except UnavailableError:
            pass  # the service reconnects, and reports the outage
        return client

    def _open_client(self) -> Client | None:
        try:
            client = Client(self._settings)
        except UnavailableError as error:
            if str(error) != self.last_error:
                log.warning("%s", error, extra={"event": "catalog_unavailable"})
            self.last_error = str(error)
            return None
        self.last_error = None
        return client
