"""The lists of the review page: the queues, which editors share, and their sizes."""

from dataclasses import dataclass

from genretag.shared.catalog import ResultFilter
from genretag.shared.catalog.new_labels import count_new_labels
from genretag.shared.catalog.results import count_results
from genretag.shared.catalog.songs import count_songs
from genretag.shared.catalog.statistics import count_labelled_songs
from genretag.shared.review.queues import ReviewQueue, read_review_queue
from genretag.web.background_cache import BackgroundCache
from genretag.web.status_report import read_production
from genretag.worker.client import Client

MAX_QUEUE_LENGTH = 1000
QUEUE_NAMES = tuple(map(str, ReviewQueue))
LIST_NAMES = (*QUEUE_NAMES, "all", "labelled", "failed")


def read_queue_numbers(client: Client, queue_name: str) -> list[int]:
    """Return the first `MAX_QUEUE_LENGTH` songs of one of `QUEUE_NAMES`, in priority order."""
    return read_review_queue(
        client.settings, client.catalog, ReviewQueue(queue_name), MAX_QUEUE_LENGTH
    )


@dataclass
class ReviewCounts:
    """The number of songs in each list."""

    lists: dict[str, int]
    truncated: list[str]
    """The queues that may have more songs than their count."""
    labelled_since_training: int | None
    """The songs whose labels have changed since the production model was trained."""


def count_review_lists(
    client: Client, mislabeled_cache: BackgroundCache[list[int]]
) -> ReviewCounts:
    """Count the songs of each of `LIST_NAMES`."""
    catalog, (production, _) = client.catalog, read_production(client)
    queue_counts = {
        name: len(mislabeled_cache.get_value_or_none() or ())
        if name == ReviewQueue.MISLABELED
        else len(read_queue_numbers(client, name))
        for name in QUEUE_NAMES
    }
    new_label_count = count_new_labels(catalog, production.manifest) if production else None
    return ReviewCounts(
        lists={
            **queue_counts,
            "all": count_songs(catalog),
            "labelled": count_labelled_songs(catalog),
            "failed": count_results(catalog, ResultFilter(failed=True)),
        },
        truncated=[name for name, count in queue_counts.items() if count == MAX_QUEUE_LENGTH],
        labelled_since_training=new_label_count,
    )
