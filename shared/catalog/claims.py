"""A worker's operations on jobs: claim them, renew the lease, and finish, release or defer them."""

import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlalchemy import Connection, case, delete, or_, select, update

from genretag.shared.catalog.change_feed import append_to_feed
from genretag.shared.catalog.context_log import mark_artists
from genretag.shared.catalog.database import Catalog
from genretag.shared.catalog.embeddings import delete_embeddings, read_embeddings
from genretag.shared.catalog.job_types import JobBatch, JobState, group_by_priority
from genretag.shared.catalog.json_columns import encode_json, encode_scores
from genretag.shared.catalog.pagination import SONGS_WITH_RESULTS
from genretag.shared.catalog.schema import (
    Condition,
    context_models,
    embeddings,
    jobs,
    results,
    songs,
)
from genretag.shared.catalog.songs import SONG_COLUMNS, build_song
from genretag.shared.manifest import serialize_manifest
from genretag.shared.postprocessing.thresholds import compute_uncertainty
from genretag.shared.result import FailureCode, Result, TaggingOutput
from genretag.shared.song import Song

BACKOFF_SECONDS = (1, 2, 4, 8, 15, 30)
NO_SIGNAL_CODES = (FailureCode.SILENT, FailureCode.TOO_SHORT)


class ClaimedJob(NamedTuple):
    """A job and its song, as they were when claimed."""

    number: int
    song: Song
    priority: int
    attempts: int
    """Including the current attempt."""
    is_rerun: bool
    """Whether this version has already tagged the song. Its audio is then decoded again."""


@dataclass
class Claim:
    """Jobs leased together, under one fencing token, for the version `model_digest`."""

    model_digest: str
    token: str = field(default_factory=lambda: uuid.uuid4().hex[:16])
    jobs: list[ClaimedJob] = field(default_factory=list)


class UnclaimedJobs(NamedTuple):
    """Queued jobs that a claim skipped, by cause."""

    retries: list[JobBatch]
    """Jobs with a failed attempt, which are claimed in groups of `RETRY_GROUP_SIZES`."""
    other_version: list[JobBatch]
    """Jobs that require a different model version."""


class ResultRow(NamedTuple):
    """A row of `results`."""

    song: int
    status: str
    model: str | None
    model_digest: str
    tagged_at: float
    reason: str | None
    reason_code: str | None
    language: str | None
    used: str
    predicted: str
    scores: str | None
    review_priority: float | None
    raw_scores: None = None
    context: None = None


class _EmbeddingRow(NamedTuple):
    song: int
    key: str
    data: bytes


class JobStore:
    """Leases the jobs of `catalog` for `lease_seconds` at a time. Thread-safe."""

    def __init__(self, catalog: Catalog, lease_seconds: float) -> None:
        self.catalog = catalog
        self.lease_seconds = lease_seconds
        self._build_in_clause, self._now = catalog.dialect.build_in_clause, catalog.dialect.now

    def claim_jobs(
        self, numbers: Sequence[int], model_digest: str, *, include_retries: bool = False
    ) -> Claim:
        """Lease those of the jobs `numbers` that are queued and accept `model_digest`.

        The attempt is counted immediately, so that it persists if the worker dies. Jobs with a
        failed attempt are skipped unless `include_retries` is set.
        """
        claim = Claim(model_digest)
        lease_statement = (
            update(jobs)
            .where(
                self._build_in_clause(jobs.c.song, numbers),
                jobs.c.state == JobState.QUEUED,
                or_(jobs.c.model_digest.is_(None), jobs.c.model_digest == model_digest),
                *([] if include_retries else [jobs.c.attempts == 0]),
            )
            .values(
                state=JobState.RUNNING,
                token=claim.token,
                due_at=self._now + self.lease_seconds,
                attempts=jobs.c.attempts + 1,
            )
            .returning(jobs.c.song, jobs.c.priority, jobs.c.attempts)
        )

        def lease_jobs(connection: Connection) -> list[ClaimedJob]:
            leased = {row.song: row for row in connection.execute(lease_statement)}
            if not leased:
                return []
            is_rerun = (results.c.model_digest == model_digest) & (results.c.status != "pending")
            query = select(*SONG_COLUMNS, is_rerun.label("is_rerun"))
            query = query.where(self._build_in_clause(songs.c.number, list(leased)))
            rows = connection.execute(query.select_from(SONGS_WITH_RESULTS)).all()
            reusing_numbers = [row.number for row in rows if not row.is_rerun]
            embeddings_by_song = read_embeddings(self.catalog.dialect, connection, reusing_numbers)
            claimed_jobs = []
            for row in rows:
                song, job = build_song(row, embeddings_by_song[row.number]), leased.pop(row.number)
                claimed_jobs.append(
                    ClaimedJob(job.song, song, job.priority, job.attempts, bool(row.is_rerun))
                )
            if leased:  # their songs were removed while queued
                connection.execute(
                    delete(jobs).where(self._build_in_clause(jobs.c.song, [*leased]))
                )
            return claimed_jobs

        claim.jobs = self.catalog.run_transaction(lease_jobs)
        return claim

    def find_unclaimed_jobs(self, numbers: Sequence[int], model_digest: str) -> UnclaimedJobs:
        """Classify those of the jobs `numbers` that are still queued after a claim."""
        query = select(jobs.c.song, jobs.c.priority, jobs.c.model_digest).where(
            self._build_in_clause(jobs.c.song, numbers), jobs.c.state == JobState.QUEUED
        )
        retries: list[tuple[int, int]] = []
        other_version: list[tuple[int, int]] = []
        for row in self.catalog.fetch_rows(query):
            group = retries if row.model_digest in (None, model_digest) else other_version
            group.append((row.song, row.priority))
        return UnclaimedJobs(
            retries=list(group_by_priority(retries)),
            other_version=list(group_by_priority(other_version)),
        )

    def renew_lease(self, claim: Claim) -> None:
        """Extend the lease on the jobs that `claim` still holds."""
        is_held = self._build_fence(claim, [job.number for job in claim.jobs])
        statement = update(jobs).where(is_held).values(due_at=self._now + self.lease_seconds)
        self.catalog.execute(statement)

    def finish_jobs(self, claim: Claim, outcomes: Mapping[int, TaggingOutput]) -> list[Result]:
        """Store `outcomes`, keyed by song number, and delete their jobs, in one transaction.

        Return the stored results. Outcomes of jobs that `claim` no longer holds are discarded.
        """
        jobs_by_number = {job.number: job for job in claim.jobs}
        statement = delete(jobs).where(self._build_fence(claim, list(outcomes)))

        def store_results(connection: Connection) -> list[Result]:
            finished = connection.execute(statement.returning(jobs.c.song, self._now)).all()
            rows = [
                _build_result_row(number, outcomes[number].result, claim.model_digest, now)
                for number, now in sorted(finished)
            ]
            self.catalog.dialect.upsert_rows(connection, results, rows)
            self._store_embeddings(
                connection, [(jobs_by_number[r.song], outcomes[r.song]) for r in rows]
            )
            self._mark_context(connection, claim, [row.song for row in rows], outcomes)
            ids = [jobs_by_number[row.song].song.id for row in rows]
            append_to_feed(connection, ids)
            return [outcomes[row.song].result for row in rows]

        return self.catalog.run_transaction(store_results) if outcomes else []

    def release_jobs(
        self, claim: Claim, numbers: Sequence[int], *, consume_attempt: bool = False
    ) -> list[JobBatch]:
        """Requeue the jobs `numbers`. Their attempt is refunded unless `consume_attempt` is set."""
        statement = update(jobs).where(self._build_fence(claim, numbers))
        statement = statement.values(
            state=JobState.QUEUED,
            token=None,
            due_at=None,
            attempts=jobs.c.attempts - int(not consume_attempt),
        )
        released = self.catalog.execute_returning(statement.returning(jobs.c.song, jobs.c.priority))
        return list(group_by_priority(released))

    def defer_jobs(self, claim: Claim, by_reason: Mapping[str, Sequence[int]]) -> None:
        """Defer the jobs in `by_reason` with exponential backoff, without consuming an attempt."""
        delay = case(
            dict(enumerate(BACKOFF_SECONDS)), value=jobs.c.deferrals, else_=BACKOFF_SECONDS[-1]
        )
        statement = update(jobs).values(
            state=JobState.DEFERRED,
            token=None,
            due_at=self._now + delay,
            attempts=jobs.c.attempts - 1,
            deferrals=jobs.c.deferrals + 1,
        )
        for reason, numbers in by_reason.items():
            is_held = self._build_fence(claim, numbers)
            self.catalog.execute(statement.where(is_held).values(reason=reason))

    def _store_embeddings(
        self, connection: Connection, outputs: Sequence[tuple[ClaimedJob, TaggingOutput]]
    ) -> None:
        """Add the new embeddings. A rerun that decodes the audio replaces those of all encoders."""
        if decoded_numbers := [
            job.number
            for job, output in outputs
            if job.is_rerun and (output.embedding or output.result.reason_code in NO_SIGNAL_CODES)
        ]:
            delete_embeddings(self.catalog.dialect, connection, decoded_numbers)
        rows = [
            _EmbeddingRow(job.number, *output.embedding)
            for job, output in outputs
            if output.embedding and output.embedding.key not in job.song.embeddings
        ]
        self.catalog.dialect.upsert_rows(connection, embeddings, rows)

    def _mark_context(
        self,
        connection: Connection,
        claim: Claim,
        numbers: Sequence[int],
        outcomes: Mapping[int, TaggingOutput],
    ) -> None:
        """Store the version's manifest if it has context, and mark the songs' artists."""
        manifest = next(iter(outcomes.values())).manifest
        stored = select(context_models.c.digest).where(
            context_models.c.digest == claim.model_digest
        )
        if manifest and manifest.context and not connection.scalar(stored):
            statement = self.catalog.dialect.build_insert(context_models).on_conflict_do_nothing()
            text = serialize_manifest(manifest).decode()
            connection.execute(statement, {"digest": claim.model_digest, "manifest": text})
        query = select(songs.c.artist_key).where(self._build_in_clause(songs.c.number, numbers))
        mark_artists(connection, connection.scalars(query))

    def _build_fence(self, claim: Claim, numbers: Sequence[int]) -> Condition:
        """Match jobs with the token of `claim`; lease expiry, edits and cancellation clear it."""
        return self._build_in_clause(jobs.c.song, numbers) & (jobs.c.token == claim.token)


def _compute_review_priority(result: Result) -> float | None:
    """A label on a song that the model could not score supplies exactly one missing genre."""
    if result.scores:
        return compute_uncertainty(result.scores.values())
    return 1.0 if result.reason_code in (FailureCode.UNKNOWN_WORDS, FailureCode.NO_INPUT) else None


def _build_result_row(
    number: int, result: Result, model_digest: str, tagged_at: float
) -> ResultRow:
    return ResultRow(
        song=number,
        status=result.status,
        model=result.model,
        model_digest=model_digest,
        tagged_at=tagged_at,
        reason=result.reason,
        reason_code=result.reason_code.value if result.reason_code else None,
        language=result.language,
        used=encode_json(result.used),
        predicted=encode_json(result.predicted),
        scores=encode_scores(result.scores) if result.scores else None,
        review_priority=_compute_review_priority(result),
    )
