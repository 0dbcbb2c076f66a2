"""Routes that queue songs."""

from contextlib import suppress

from fastapi import APIRouter

from genretag.shared.errors import UnavailableError
from genretag.web.api.schemas import EnqueueRequest, EnqueueResponse, RetryRequest
from genretag.web.dependencies import ServicesDependency
from genretag.worker.client import Client
from genretag.worker.recovery import JobRecovery

router = APIRouter()


@router.post("/enqueue")
def enqueue_songs(body: EnqueueRequest, services: ServicesDependency) -> EnqueueResponse:
    """Queue the songs in `ids`, tagged or not; by default, new, changed and lost songs."""
    if body.ids is None:
        with suppress(UnavailableError):  # the songs stay queued in the catalog
            JobRecovery(services.client).recover_jobs()
    queued_count = services.client.enqueue(body.ids, stale=body.stale, urgent=body.urgent)
    return build_enqueue_response(services.client, queued_count)


@router.post("/retry")
def retry_failed_songs(body: RetryRequest, services: ServicesDependency) -> EnqueueResponse:
    """Queue the failed songs again."""
    return build_enqueue_response(services.client, services.client.retry(body.reason))


def build_enqueue_response(client: Client, queued_count: int) -> EnqueueResponse:
    """Report `queued_count`, with the broker's error if the songs could not be published."""
    return EnqueueResponse(queued=queued_count, note=client.broker_error if queued_count else None)
