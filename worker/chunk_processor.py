"""Processes a chunk of jobs: claim, tag, store. Shared by `genretag run` and the Celery task."""

import functools
import logging
import math
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import CancelledError, Future
from contextlib import suppress

from tenacity import RetryCallState, Retrying, retry_if_exception_type, wait_chain, wait_fixed

from genretag.shared.catalog import JobBatch, Priority
from genretag.shared.catalog.claims import Claim, ClaimedJob, JobStore
from genretag.shared.catalog.job_types import MAX_ATTEMPTS, MIN_CHUNK_SIZE
from genretag.shared.catalog.jobs import select_retry_group
from genretag.shared.errors import DeviceError, SongError, UnavailableError
from genretag.shared.inference.model import Model, ScoredSong
from genretag.shared.inference.pipeline import Pipeline, PipelineObserver
from genretag.shared.inference.results import wait_for_output
from genretag.shared.result import FailureCode, Result
from genretag.worker.periodic_task import PeriodicTask

log = logging.getLogger(__name__)

RETRY_DELAY_SECONDS = (0.2, 0.5, 1, 2)
MAX_CALLS_WHILE_DRAINING = 3
RETRIES_PER_LOG_LINE = 15


class ChunkObserver(PipelineObserver):
    """Receives the events of a `ChunkProcessor` and its pipeline. The base class ignores them."""

    def record_results(self, results: Sequence[Result]) -> None:
        """Handle the `results` that were stored for a chunk."""

    def record_deferrals(self, counts_by_reason: Mapping[str, int]) -> None:
        """Handle the number of jobs that were deferred for each reason."""


class ChunkProcessor:
    """Tags chunks of jobs from any number of threads, and renews their leases."""

    def __init__(
        self,
        job_store: JobStore,
        pipeline: Pipeline,
        publish: Callable[[Iterable[JobBatch]], object],
        observer: ChunkObserver,
        *,
        stall_timeout_seconds: float = math.inf,
        outage_pause_seconds: float = 0,
    ) -> None:
        """Start the lease renewal thread.

        Args:
            publish: Publishes the jobs that are released back to the queue.
            stall_timeout_seconds: Leases are no longer renewed after this long without progress.
            outage_pause_seconds: The pause after a chunk that was deferred entirely, which limits
                how fast the backlog is deferred while audio storage is unavailable.
        """
        self.thread_count = pipeline.capacity // (2 * MIN_CHUNK_SIZE) + 2
        """The concurrency that keeps batches full while other chunks are claimed or stored."""
        self.draining = threading.Event()
        self._job_store, self._pipeline = job_store, pipeline
        self._publish, self._observer = publish, observer
        self._stall_timeout_seconds = stall_timeout_seconds
        self._outage_pause_seconds = outage_pause_seconds
        self._active_claims: dict[str, tuple[Claim, list[Future[ScoredSong]]]] = {}
        self._retry_lock = threading.Lock()
        self._last_progress_at = time.monotonic()
        self._retrying = Retrying(
            retry=retry_if_exception_type(UnavailableError),
            wait=wait_chain(*map(wait_fixed, RETRY_DELAY_SECONDS)),
            stop=self._should_stop_retrying,
            before_sleep=self._record_catalog_outage,
            reraise=True,
        )
        self._renewal_task = PeriodicTask(self._renew_leases, min(job_store.lease_seconds / 4, 2))

    @property
    def is_stalled(self) -> bool:
        """Whether jobs are claimed and none has progressed within the stall timeout."""
        idle_seconds = time.monotonic() - self._last_progress_at
        return bool(self._active_claims) and idle_seconds > self._stall_timeout_seconds

    def drain(self) -> None:
        """Stop claiming. Songs that a decoder has started are finished; the rest are released."""
        self.draining.set()
        for _, futures in list(self._active_claims.values()):
            for future in list(futures):
                future.cancel()

    def close(self) -> None:
        """Stop renewing leases."""
        self._renewal_task.stop()

    def process_chunk(self, numbers: Sequence[int], model: Model) -> list[JobBatch]:
        """Tag the songs `numbers` with `model`. Return the jobs that require another version.

        Raises:
            DeviceError: The device is unusable. The affected jobs have been released without
                consuming an attempt, and the processor is draining.
        """
        if self._claim_and_tag(numbers, model) == len(numbers):
            return []
        unclaimed = self._call_with_retry(
            lambda: self._job_store.find_unclaimed_jobs(numbers, model.digest)
        )
        for batch in unclaimed.retries:
            self._retry_jobs(batch.song_numbers, model)
        if self.draining.is_set():
            self._republish_jobs(self._job_store.find_unclaimed_jobs(numbers, model.digest).retries)
        return unclaimed.other_version

    def _retry_jobs(self, numbers: list[int], model: Model) -> None:
        """Tag jobs that have a failed attempt, in groups that shrink with each failure.

        One group runs at a time, so a song that crashes workers ends up consuming only its own
        attempts.
        """
        while numbers and not self.draining.is_set():
            select_group = functools.partial(select_retry_group, self._job_store.catalog, numbers)
            with self._retry_lock:
                if not (group := self._call_with_retry(select_group)):
                    return
                self._claim_and_tag(group, model, include_retries=True)
            numbers = [number for number in numbers if number not in group]

    def _claim_and_tag(
        self, numbers: Sequence[int], model: Model, *, include_retries: bool = False
    ) -> int:
        """Return the number of jobs claimed."""
        if self.draining.is_set():
            return 0
        started_at = time.perf_counter()
        claim = self._call_with_retry(
            lambda: self._job_store.claim_jobs(
                numbers, model.digest, include_retries=include_retries
            )
        )
        self._observer.observe_stage("claim", time.perf_counter() - started_at)
        futures: list[Future[ScoredSong]] = []
        if not self._active_claims:
            self._last_progress_at = time.monotonic()
        self._active_claims[claim.token] = claim, futures
        try:
            futures.extend(self._submit_job(job, model) for job in claim.jobs)
            if self.draining.is_set():
                self.drain()
            self._complete_claim(claim, futures, model)
        finally:
            del self._active_claims[claim.token]
        return len(claim.jobs)

    def _submit_job(self, job: ClaimedJob, model: Model) -> Future[ScoredSong]:
        if job.attempts > MAX_ATTEMPTS:
            message = f"a worker died {MAX_ATTEMPTS} times while processing this song"
            future: Future[ScoredSong] = Future()
            future.set_exception(SongError(message, FailureCode.WORKER_DIED))
            return future
        return self._pipeline.submit_song(
            job.song,
            model.preprocessing_by_encoder,
            model.score_batch,
            embeddings=model.embedding_codec.unpack_embeddings(job.song.embeddings),
            # Retries are serialized, so one must not also wait behind other chunks.
            priority=job.priority if job.attempts == 1 else Priority.URGENT,
        )

    def _complete_claim(
        self, claim: Claim, futures: list[Future[ScoredSong]], model: Model
    ) -> None:
        """Wait for `futures`, then finish, release or defer each job of `claim`."""
        outcomes, interrupted, errored = {}, [], []
        deferred = defaultdict(list)
        device_error = None
        for job, future in zip(claim.jobs, futures, strict=True):
            try:
                outcomes[job.number] = wait_for_output(job.song, future, model)
            except CancelledError:
                interrupted.append(job.number)
            except DeviceError as error:
                device_error = error
                interrupted.append(job.number)
                self.drain()
            except UnavailableError as error:
                deferred[str(error)].append(job.number)
            except Exception:
                log.exception(
                    "The model raised an error", extra={"event": "model_error", "song": job.song.id}
                )
                errored.append(job.number)
            self._last_progress_at = time.monotonic()

        started_at = time.perf_counter()
        results = self._call_with_retry(lambda: self._job_store.finish_jobs(claim, outcomes))
        self._observer.observe_stage("write", time.perf_counter() - started_at)
        self._observer.record_results(results)
        self._release_jobs(claim, interrupted, consume_attempt=False)
        self._release_jobs(claim, errored, consume_attempt=True)
        if deferred:
            self._call_with_retry(lambda: self._job_store.defer_jobs(claim, deferred))
            self._observer.record_deferrals(
                {reason: len(numbers) for reason, numbers in deferred.items()}
            )
            if not outcomes:
                self.draining.wait(self._outage_pause_seconds)
        if device_error:
            raise device_error

    def _release_jobs(self, claim: Claim, numbers: list[int], *, consume_attempt: bool) -> None:
        if numbers:
            batches = self._call_with_retry(
                lambda: self._job_store.release_jobs(
                    claim, numbers, consume_attempt=consume_attempt
                )
            )
            self._republish_jobs(batches)

    def _republish_jobs(self, batches: list[JobBatch]) -> None:
        with suppress(
            UnavailableError
        ):  # they stay queued in the catalog, where recovery finds them
            self._publish(batches)

    def _call_with_retry[T](self, operation: Callable[[], T]) -> T:
        """Retry `operation` while the catalog is unavailable: indefinitely, unless draining."""
        return self._retrying(operation)

    def _should_stop_retrying(self, retry_state: RetryCallState) -> bool:
        return self.draining.is_set() and retry_state.attempt_number >= MAX_CALLS_WHILE_DRAINING

    def _record_catalog_outage(self, retry_state: RetryCallState) -> None:
        if retry_state.outcome and retry_state.attempt_number % RETRIES_PER_LOG_LINE == 1:
            error = retry_state.outcome.exception()
            log.warning("%s", error, extra={"event": "catalog_unavailable"})
        self._last_progress_at = time.monotonic()  # waiting for the catalog is not a stall

    def _renew_leases(self) -> None:
        if not self.is_stalled:  # otherwise let the leases expire, for other workers to claim
            for claim, _ in list(self._active_claims.values()):
                self._job_store.renew_lease(claim)
