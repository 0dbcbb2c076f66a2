"""Promotion and rollback of model versions, and the retagging that follows."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from genretag.shared.catalog import Priority, ResultFilter, SongFilter, jobs
from genretag.shared.catalog.results import count_results
from genretag.shared.catalog.songs import sample_songs
from genretag.shared.catalog.workers import list_live_workers
from genretag.shared.errors import IncompleteRolloutError, UnavailableError
from genretag.shared.manifest import ModelVersion
from genretag.worker.client import Client

log = logging.getLogger(__name__)

WARM_UP_SIZE, TIMING_SAMPLE_SIZE = 16, 96


class RollbackResult(NamedTuple):
    """The versions that a rollback exchanged, and how many songs it queued."""

    restored_name: str
    withdrawn_name: str
    queued_count: int


class RetagEstimate(NamedTuple):
    """The duration of a retag on `worker_count` workers as fast as this host."""

    seconds: float
    worker_count: int


def fetch_loadable_version(client: Client, ref: str) -> ModelVersion:
    """Fetch the version `ref`. Raise `VersionError` if workers would fail to load it."""
    from genretag.shared.devices import select_device
    from genretag.shared.inference.model import Model

    version = client.registry.fetch_version(ref)
    Model(version, select_device("cpu"))
    return version


@contextmanager
def translate_rollout_errors(production_name: str, retry_command: str) -> Iterator[None]:
    """Enclose the steps after a change of production. `retry_command` resumes them."""
    try:
        yield
    except UnavailableError as error:
        raise IncompleteRolloutError(
            f"{production_name} is in production, but the queue was not updated. {error} "
            f"To finish, run `{retry_command}`."
        ) from error


def promote_version(client: Client, version: ModelVersion, retry_command: str) -> None:
    """Put `version` in production, and retarget existing retag jobs to it. Idempotent."""
    client.catalog.check_writable()
    if withdrawn_name := client.registry.read_production_state().withdrawn:
        if withdrawn_name != version.name:  # finish the interrupted rollback
            queue_retag(client, version, tagged_by=withdrawn_name)
        client.registry.complete_rollback(withdrawn_name)
    client.registry.promote_version(version)
    with translate_rollout_errors(version.name, retry_command):
        jobs.retarget_jobs(client.catalog, version.digest)


def roll_back_version(client: Client, withdrawn_ref: str | None = None) -> RollbackResult:
    """Restore the previous version, and queue the songs that the withdrawn one tagged.

    An interrupted rollback is resumed instead. If `withdrawn_ref` is given and is not in
    production, only its songs are queued, which makes the call idempotent.
    """
    registry = client.registry
    client.catalog.check_writable()
    pending_name = registry.read_production_state().withdrawn
    withdrawn_name = withdrawn_ref and registry.resolve_name(withdrawn_ref)
    if not withdrawn_name or withdrawn_name == pending_name:
        restored, withdrawn_name = registry.roll_back_production()
    elif withdrawn_name == registry.get_production_name():
        if pending_name:
            queue_retag(client, registry.read_metadata(withdrawn_name), tagged_by=pending_name)
            registry.complete_rollback(pending_name)
        restored, withdrawn_name = registry.roll_back_production()
    else:
        registry.read_metadata(withdrawn_name)  # raises if it does not exist
        restored = registry.read_metadata("production")
    retry_command = f"genretag models rollback --from {withdrawn_name}"
    with translate_rollout_errors(restored.name, retry_command):
        queued_count = queue_retag(client, restored, tagged_by=withdrawn_name)
    try:
        registry.complete_rollback(withdrawn_name)
    except UnavailableError as error:  # the write may have succeeded, so a retry is not advised
        log.warning("%s The next rollback may only repeat this one.", error)
    return RollbackResult(restored.name, withdrawn_name, queued_count)


def count_stale_results(client: Client, version: ModelVersion) -> int:
    """Count the results of versions other than `version`, excluding failures."""
    return count_results(client.catalog, ResultFilter(stale_for=version.digest))


def queue_retag(client: Client, version: ModelVersion, *, tagged_by: str | None = None) -> int:
    """Queue the stale results for `version`, retarget all active jobs to it, and return the count.

    With `tagged_by`, queue only the results of the version with that name.
    """
    jobs.retarget_jobs(client.catalog, version.digest, all_active=True)
    stale_filter = ResultFilter(stale_for=version.digest, model=tagged_by)
    batches = jobs.queue_results(client.catalog, stale_filter, Priority.RETAG, version.digest)
    queued_count = client.publish_best_effort(batches)
    if client.broker_error:
        log.warning("%s", client.broker_error)
    return queued_count


def estimate_retag(client: Client, version: ModelVersion, song_count: int) -> RetagEstimate | None:
    """Extrapolate to `song_count` from timing a sample of stale songs, with stored embeddings.

    Return None if no stale song remains to be timed.
    """
    from genretag.shared.inference.tagger import Tagger

    worker_count = max(1, len(list_live_workers(client.catalog)))
    stale_filter = SongFilter(result=ResultFilter(stale_for=version.digest))
    if not (sample := sample_songs(client.catalog, TIMING_SAMPLE_SIZE, stale_filter)):
        return None
    with Tagger(version, settings=client.settings) as tagger:
        list(tagger.tag_all(sample[:WARM_UP_SIZE]))
        started_at = time.perf_counter()
        list(tagger.tag_all(sample))
        seconds_per_song = (time.perf_counter() - started_at) / len(sample)
    return RetagEstimate(song_count * seconds_per_song / worker_count, worker_count)
