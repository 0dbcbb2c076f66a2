"""Routes for the overview's aggregates, which are served from background caches."""

from fastapi import APIRouter

from genretag.shared.review.accuracy import AccuracySummary
from genretag.web.dependencies import ServicesDependency
from genretag.web.status_report import StatusReport

router = APIRouter()


@router.get("/status")
def read_status(services: ServicesDependency) -> StatusReport:
    """Return counts, backlog, workers and throughput, as of `counted_at`."""
    return services.status_cache.get_value()


@router.get("/accuracy")
def read_accuracy(services: ServicesDependency) -> AccuracySummary | None:
    """Return the production model's accuracy on the catalog's labels; null until it is measured."""
    return services.accuracy_cache.get_value_or_none()


@router.get("/genres")
def read_genre_counts(services: ServicesDependency) -> dict[str, int]:
    """Return the number of songs of each genre."""
    return services.genre_count_cache.get_value()
