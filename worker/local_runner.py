"""Processes the catalog's jobs in this process, without a broker, for `genretag run`."""

import logging
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from itertools import chain
from threading import Lock

from genretag.shared.catalog import Catalog, JobBatch, JobState, Priority, ResultFilter, jobs
from genretag.shared.catalog.claims import JobStore
from genretag.shared.catalog.context import refresh_context
from genretag.shared.catalog.job_types import MIN_CHUNK_SIZE
from genretag.shared.catalog.statistics import count_deferral_reasons
from genretag.shared.errors import UnavailableError
from genretag.shared.inference.model import Model
from genretag.shared.inference.pipeline import Pipeline, submit_in_order
from genretag.shared.manifest import ModelVersion
from genretag.shared.progress import ProgressCallback
from genretag.shared.result import Result
from genretag.shared.settings import Settings
from genretag.worker.chunk_processor import ChunkObserver, ChunkProcessor

log = logging.getLogger(__name__)

MAX_LEASE_SECONDS = 8  # short, so that the jobs of a killed run can be reclaimed promptly
DEFERRAL_TIMEOUT_SECONDS = 10
POLL_INTERVAL_SECONDS = 0.2


class _ResultCounter(ChunkObserver):
    """Counts results by status, and logs each deferral reason once."""

    def __init__(self) -> None:
        self.status_counts: Counter[str] = Counter(tagged=0, undecided=0, failed=0)
        self.last_result_at = time.monotonic()
        self._lock = Lock()
        self._logged_reasons: set[str] = set()

    def record_results(self, results: Sequence[Result]) -> None:
        if results:
            with self._lock:
                self.status_counts.update(result.status for result in results)
            self.last_result_at = time.monotonic()

    def record_deferrals(self, counts_by_reason: Mapping[str, int]) -> None:
        for reason in counts_by_reason.keys() - self._logged_reasons:
            self._logged_reasons.add(reason)
            log.warning("Deferring songs: %s", reason)


def run_local_jobs(
    settings: Settings,
    catalog: Catalog,
    version: ModelVersion,
    *,
    stale: bool,
    progress: ProgressCallback,
) -> Counter[str]:
    """Tag every waiting song with `version`, and return the result counts by status.

    With `stale`, also retag the results of other versions. On an interrupt, stored results are kept
    and the remaining jobs are released.
    """
    batches = jobs.queue_waiting_jobs(
        catalog, (JobState.NEW, JobState.CANCELLED, JobState.DEFERRED)
    )
    if stale:
        stale_filter = ResultFilter(stale_for=version.digest)
        batches = chain(batches, jobs.queue_results(catalog, stale_filter, Priority.RETAG))
    for _ in batches:  # queueing is lazy
        pass
    counter = _ResultCounter()
    if not (job_count := jobs.count_active_jobs(catalog, model_digest=version.digest)):
        refresh_context(catalog)  # an interrupted run may have left it outdated
        return counter.status_counts

    with Pipeline(settings) as pipeline:
        model = Model(version, pipeline.device)
        job_store = JobStore(catalog, min(settings.lease_seconds, MAX_LEASE_SECONDS))
        processor = ChunkProcessor(job_store, pipeline, lambda _: None, counter)
        max_in_flight = 2 * processor.thread_count
        with closing(processor), ThreadPoolExecutor(processor.thread_count) as executor:

            def submit_chunk(chunk: list[int]) -> Future[list[JobBatch]]:
                return executor.submit(processor.process_chunk, chunk, model)

            try:
                while _wait_for_queued_jobs(catalog, version.digest, counter):
                    chunks = _iter_queued_chunks(catalog)
                    for _chunk, future in submit_in_order(chunks, submit_chunk, max_in_flight):
                        future.result()
                        completed = min(counter.status_counts.total(), job_count)
                        progress("Tagging", completed, job_count)
            finally:
                processor.drain()
    refresh_context(catalog)
    return counter.status_counts


def _wait_for_queued_jobs(catalog: Catalog, model_digest: str, counter: _ResultCounter) -> bool:
    """Block while every active job is leased or deferred. Return False once none is active.

    Raise `UnavailableError` if jobs are deferred and none has finished within the timeout.
    """
    while jobs.count_active_jobs(catalog, model_digest=model_digest):
        reasons = count_deferral_reasons(catalog)
        if reasons and time.monotonic() - counter.last_result_at > DEFERRAL_TIMEOUT_SECONDS:
            raise UnavailableError(f"{next(iter(reasons))} Then run this command again.")
        list(jobs.requeue_expired_jobs(catalog))
        if jobs.count_active_jobs(catalog, model_digest=model_digest, states=[JobState.QUEUED]):
            return True
        time.sleep(POLL_INTERVAL_SECONDS)
    return False


def _iter_queued_chunks(catalog: Catalog) -> Iterator[list[int]]:
    for priority in Priority:
        for batch in jobs.read_queued_jobs(catalog, priority):
            yield from batch.split_into_chunks(MIN_CHUNK_SIZE)
