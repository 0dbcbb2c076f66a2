"""The aggregates that rescore labelled songs. With many labels, they run in a child process."""

from collections.abc import Callable

from genretag.shared.catalog import Catalog
from genretag.shared.catalog.review_queues import count_songs_with_events
from genretag.shared.review.accuracy import AccuracySummary, summarize_accuracy
from genretag.shared.review.held_out import HeldOutScorer
from genretag.shared.review.queues import ReviewQueue, read_review_queue
from genretag.shared.settings import Settings
from genretag.web.child_process import ChildProcess
from genretag.web.review_lists import MAX_QUEUE_LENGTH

MAX_INLINE_SONGS = 1000


class LabelScorer:
    """Its methods raise `GenretagError` if the production version has no held-out scores."""

    def __init__(self, settings: Settings, catalog: Catalog) -> None:
        self._settings, self._catalog = settings, catalog
        self._process = ChildProcess("scoring")

    def list_mislabeled_songs(self) -> list[int]:
        """Return the first `MAX_QUEUE_LENGTH` songs of the `mislabeled` queue."""
        return self._run_function(_list_mislabeled_songs)

    def measure_accuracy(self) -> AccuracySummary | None:
        """Return the production version's accuracy on the catalog's labels."""
        return self._run_function(_measure_accuracy)

    def close(self) -> None:
        """Stop the child process."""
        self._process.close()

    def _run_function[T](self, function: Callable[[Settings, Catalog], T]) -> T:
        if count_songs_with_events(self._catalog, MAX_INLINE_SONGS + 1) <= MAX_INLINE_SONGS:
            return function(self._settings, self._catalog)
        value: T = self._process.run_call(_call_with_catalog, function, self._settings)
        return value


def _call_with_catalog[T](function: Callable[[Settings, Catalog], T], settings: Settings) -> T:
    with Catalog(settings.catalog_url, create=False) as catalog:
        return function(settings, catalog)


def _list_mislabeled_songs(settings: Settings, catalog: Catalog) -> list[int]:
    return read_review_queue(settings, catalog, ReviewQueue.MISLABELED, MAX_QUEUE_LENGTH)


def _measure_accuracy(settings: Settings, catalog: Catalog) -> AccuracySummary | None:
    return summarize_accuracy(catalog, HeldOutScorer(settings))
