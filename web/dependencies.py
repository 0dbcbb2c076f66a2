"""The resources that all routes share, for the lifetime of the server."""

import functools
from collections.abc import Sequence
from typing import Annotated

from fastapi import Depends, Request

from genretag.shared.catalog.statistics import count_genres
from genretag.shared.decoding.pool import DecoderPool
from genretag.shared.settings import Settings
from genretag.web.background_cache import BackgroundCache
from genretag.web.label_scoring import LabelScorer
from genretag.web.review_lists import count_review_lists
from genretag.web.status_report import build_status_report
from genretag.web.tagger_process import TaggerProcess
from genretag.worker.client import Client


class Services:
    """The server's connections, caches and child processes."""

    def __init__(self, settings: Settings, extra_roots: Sequence[str] = ()) -> None:
        """The API accepts audio under `extra_roots`, in addition to the catalog's roots."""
        self.settings, self.extra_roots = settings, extra_roots
        self.token = settings.web_token.get_secret_value() if settings.web_token else None
        self.client = Client(settings, needs_broker=False)
        self.catalog = self.client.catalog
        self.status_cache = BackgroundCache(functools.partial(build_status_report, self.client))
        self.genre_count_cache = BackgroundCache(functools.partial(count_genres, self.catalog))
        self._label_scorer = LabelScorer(settings, self.catalog)
        self.mislabeled_cache = BackgroundCache(self._label_scorer.list_mislabeled_songs)
        self.review_count_cache = BackgroundCache(
            functools.partial(count_review_lists, self.client, self.mislabeled_cache)
        )
        self.accuracy_cache = BackgroundCache(self._label_scorer.measure_accuracy)
        self.decoder_pool = DecoderPool(1, settings.decode_timeout_seconds)
        self.tagger = TaggerProcess(settings)

    def close(self) -> None:
        """Stop the child processes, and close the connections."""
        self.decoder_pool.close()
        self.tagger.close()
        self._label_scorer.close()
        self.client.close()


def get_services(request: Request) -> Services:
    """Return the services of the application that received `request`."""
    services: Services = request.app.state.services
    return services


ServicesDependency = Annotated[Services, Depends(get_services)]
