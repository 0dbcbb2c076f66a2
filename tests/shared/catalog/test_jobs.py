"""Queueing, claiming, fencing, deferring and cancelling jobs."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import select

from genretag.shared.catalog import (
    JobBatch,
    JobState,
    Priority,
    ResultFilter,
    jobs,
    pagination,
    schema,
)
from genretag.shared.catalog.claims import JobStore
from genretag.shared.catalog.importer import import_songs
from genretag.shared.catalog.jobs import count_active_jobs
from genretag.shared.catalog.results import count_results, read_results
from genretag.shared.catalog.songs import get_song_numbers, read_songs
from genretag.shared.catalog.statistics import read_status
from genretag.shared.errors import GenretagError
from genretag.shared.location import Audio
from genretag.shared.result import FailureCode
from genretag.shared.song import Embedding, Song
from tests.shared.catalog.fake_worker import (
    collect_numbers,
    expire_deadlines,
    finish_claim,
    tag_waiting_songs,
)

ALL_NUMBERS = [1, 2, 3]


def build_song(id, stamp="1", lyrics="words"):
    return Song(id, Audio("/music", f"{id}.mp3", stamp), lyrics)


@pytest.fixture
def job_store(catalog, monkeypatch):
    monkeypatch.setattr(pagination, "WRITE_PAGE_SIZE", 2)
    import_songs(catalog, map(build_song, "abc"))
    return JobStore(catalog, 60)


@pytest.fixture
def queued_store(job_store):
    assert collect_numbers(jobs.queue_waiting_jobs(job_store.catalog)) == ALL_NUMBERS
    return job_store


def read_attempts(catalog):
    return [
        count
        for (count,) in catalog.fetch_rows(
            select(schema.jobs.c.attempts).order_by(schema.jobs.c.song)
        )
    ]


def test_duplicate_message_claims_no_job(queued_store):
    with ThreadPoolExecutor(8) as executor:
        claims = list(executor.map(lambda _: queued_store.claim_jobs(ALL_NUMBERS, "v1"), range(8)))
    assert sorted(job.number for claim in claims for job in claim.jobs) == ALL_NUMBERS
    assert sum(finish_claim(queued_store, claim) for claim in claims) == 3
    assert queued_store.claim_jobs(ALL_NUMBERS, "v1").jobs == []
    assert collect_numbers(jobs.queue_waiting_jobs(queued_store.catalog)) == []


def test_renewed_lease_is_not_requeued(queued_store):
    claim = queued_store.claim_jobs(ALL_NUMBERS, "v1")
    expire_deadlines(queued_store.catalog)
    queued_store.renew_lease(claim)
    assert list(jobs.requeue_expired_jobs(queued_store.catalog)) == []


def test_expired_claim_cannot_overwrite_a_newer_result(queued_store):
    expired_claim = queued_store.claim_jobs([1, 2], "v1")
    expire_deadlines(queued_store.catalog)
    assert list(jobs.requeue_expired_jobs(queued_store.catalog)) == [
        JobBatch(Priority.URGENT, [1, 2])
    ]
    assert queued_store.claim_jobs([1, 2], "v1").jobs == []
    assert collect_numbers(queued_store.find_unclaimed_jobs([1, 2], "v1").retries) == [1, 2]
    assert (
        finish_claim(queued_store, queued_store.claim_jobs([1], "v1", include_retries=True), "Jazz")
        == 1
    )
    assert finish_claim(queued_store, expired_claim, "Rock") == 0
    assert [r.predicted for r in read_results(queued_store.catalog)] == [("Jazz",), (), ()]


def test_retry_group_does_not_mix_attempt_counts(queued_store):
    def fail_attempt(numbers):
        claim = queued_store.claim_jobs(numbers, "v1", include_retries=True)
        queued_store.release_jobs(claim, numbers, consume_attempt=True)
        return jobs.select_retry_group(queued_store.catalog, ALL_NUMBERS)

    assert [*map(fail_attempt, (ALL_NUMBERS, [1], [2, 3], [1]))] == [ALL_NUMBERS, [2, 3], [1], [2]]
    queued_store.claim_jobs(ALL_NUMBERS, "v1", include_retries=True)
    assert jobs.select_retry_group(queued_store.catalog, ALL_NUMBERS) == []


def test_song_edited_while_claimed_is_retagged(queued_store):
    claim = queued_store.claim_jobs(ALL_NUMBERS, "v1")
    import_songs(queued_store.catalog, [build_song("b", lyrics="other words")])
    assert finish_claim(queued_store, claim) == 2
    reclaim = queued_store.claim_jobs(
        collect_numbers(jobs.requeue_expired_jobs(queued_store.catalog)), "v1"
    )
    assert [job.song.lyrics for job in reclaim.jobs] == ["other words"]


def test_release_and_deferral_consume_no_attempt(queued_store):
    claim = queued_store.claim_jobs(ALL_NUMBERS, "v1")
    assert read_attempts(queued_store.catalog) == [1, 1, 1]
    assert collect_numbers(queued_store.release_jobs(claim, [1])) == [1]
    queued_store.defer_jobs(claim, {"S3 is down": [2]})
    queued_store.release_jobs(claim, [3], consume_attempt=True)
    assert read_attempts(queued_store.catalog) == [0, 0, 1]
    assert read_status(queued_store.catalog, None).deferrals == {"S3 is down": 1}
    expire_deadlines(queued_store.catalog)
    assert list(jobs.requeue_expired_jobs(queued_store.catalog)) == [JobBatch(Priority.NEW, [2])]


def test_deferrals_back_off_exponentially(queued_store):
    delays = []
    for _ in range(8):
        queued_store.defer_jobs(queued_store.claim_jobs([1], "v1"), {"down": [1]})
        delay_query = select(schema.jobs.c.due_at - queued_store.catalog.dialect.now).where(
            schema.jobs.c.song == 1
        )
        delays.append(queued_store.catalog.fetch_rows(delay_query)[0][0])
        expire_deadlines(queued_store.catalog)
        list(jobs.requeue_expired_jobs(queued_store.catalog))
    assert delays[0] <= 1 < delays[3] <= 8 < delays[7] <= 30


def test_retag_is_claimed_only_by_its_version(job_store):
    catalog = job_store.catalog
    tag_waiting_songs(catalog, "v1")
    assert read_status(catalog, "v2").stale == 3
    assert (
        collect_numbers(
            jobs.queue_results(catalog, ResultFilter(stale_for="v2"), Priority.RETAG, "v2")
        )
        == ALL_NUMBERS
    )
    assert job_store.claim_jobs(ALL_NUMBERS, "v1").jobs == []
    assert job_store.find_unclaimed_jobs(ALL_NUMBERS, "v1").other_version == [
        JobBatch(Priority.RETAG, ALL_NUMBERS)
    ]
    jobs.retarget_jobs(catalog, "v3")
    assert job_store.claim_jobs(ALL_NUMBERS, "v2").jobs == []
    assert finish_claim(job_store, job_store.claim_jobs(ALL_NUMBERS, "v3")) == 3


def test_retargeting_invalidates_claims_of_the_withdrawn_version(queued_store):
    claim = queued_store.claim_jobs([1], "v2")
    jobs.retarget_jobs(queued_store.catalog, "v1", all_active=True)
    assert finish_claim(queued_store, claim) == 0
    assert collect_numbers(jobs.requeue_expired_jobs(queued_store.catalog)) == [1]
    assert queued_store.claim_jobs(ALL_NUMBERS, "v2").jobs == []
    assert finish_claim(queued_store, queued_store.claim_jobs(ALL_NUMBERS, "v1")) == 3


def test_embedding_is_reused_until_the_audio_changes(job_store):
    tag_waiting_songs(job_store.catalog)
    import_songs(job_store.catalog, [build_song("a", stamp="2"), build_song("b", lyrics="new")])
    list(jobs.queue_all_songs(job_store.catalog, Priority.RETAG, None))
    embeddings = {
        job.song.id: job.song.embeddings for job in job_store.claim_jobs(ALL_NUMBERS, "v2").jobs
    }
    assert embeddings == {"a": {}, "b": {"key": b"\0\1"}, "c": {"key": b"\0\1"}}


def test_rerunning_the_same_version_ignores_the_embedding(job_store):
    tag_waiting_songs(job_store.catalog, "v1")
    list(jobs.queue_songs(job_store.catalog, [1], Priority.NEW))
    assert job_store.claim_jobs([1], "v1").jobs[0].song.embeddings == {}


def test_retag_keeps_other_encoders_embeddings_and_a_rerun_replaces_them(job_store):
    def retag_song(model_digest, embedding, **fields):
        list(jobs.queue_songs(job_store.catalog, [1], Priority.NEW))
        claim = job_store.claim_jobs([1], model_digest)
        finish_claim(job_store, claim, embedding=embedding, **fields)
        return next(read_songs(job_store.catalog, numbers=[1])).embeddings

    assert retag_song("v1", Embedding("a", b"1")) == {"a": b"1"}
    assert retag_song("lyrics only", None) == {"a": b"1"}
    assert retag_song("v2", Embedding("b", b"2")) == {"a": b"1", "b": b"2"}
    assert retag_song("v2", None, status="failed") == {"a": b"1", "b": b"2"}
    assert retag_song("v2", Embedding("b", b"3")) == {"b": b"3"}
    assert retag_song("v2", None, status="undecided", reason_code=FailureCode.SILENT) == {}


def test_queueing_raises_priority_and_never_lowers_it(queued_store):
    assert list(jobs.queue_songs(queued_store.catalog, [2], Priority.URGENT)) == [
        JobBatch(Priority.URGENT, [2])
    ]
    assert list(jobs.queue_all_songs(queued_store.catalog, Priority.RETAG, None)) == []
    assert read_status(queued_store.catalog, None).backlog.active == {
        "urgent": 1,
        "new": 2,
        "retag": 0,
    }


def test_cancelled_backfill_stays_cancelled(queued_store):
    catalog = queued_store.catalog
    list(jobs.queue_songs(catalog, [3], Priority.URGENT))
    claim = queued_store.claim_jobs([1], "v1")
    assert jobs.cancel_jobs(catalog, [Priority.NEW, Priority.RETAG]) == 2
    import_songs(catalog, map(build_song, "abc"))
    expire_deadlines(catalog)
    assert finish_claim(queued_store, claim) == 0
    assert (
        collect_numbers([*jobs.queue_waiting_jobs(catalog), *jobs.requeue_expired_jobs(catalog)])
        == []
    )
    assert count_active_jobs(catalog) == 1
    assert collect_numbers(jobs.queue_waiting_jobs(catalog, [JobState.CANCELLED])) == [1, 2]


def test_failures_are_filtered_by_reason_text(queued_store):
    for number, reason in zip(
        ALL_NUMBERS, ["is missing", "is missing", "is 100% empty"], strict=True
    ):
        finish_claim(
            queued_store, queued_store.claim_jobs([number], "v1"), status="failed", reason=reason
        )
    assert read_status(queued_store.catalog, "v2").failures == {"is missing": 2, "is 100% empty": 1}
    assert [
        r.id for r in read_results(queued_store.catalog, ResultFilter(failed=True, reason="%"))
    ] == ["c"]
    assert collect_numbers(
        jobs.queue_results(
            queued_store.catalog, ResultFilter(failed=True, reason="MISSING"), Priority.NEW
        )
    ) == [1, 2]


def test_unknown_id_error_names_the_id(job_store):
    with pytest.raises(GenretagError, match="no song 'x'"):
        get_song_numbers(job_store.catalog, ["a", "x"])


def test_failures_are_filtered_by_reason_code(queued_store):
    catalog = queued_store.catalog
    failures = [
        ("failed", "is over 20 GB", FailureCode.TOO_LARGE),
        ("failed", "is missing", FailureCode.MISSING),
        ("undecided", "is over 20 GB", FailureCode.TOO_LARGE),
    ]
    for number, (status, reason, code) in enumerate(failures, start=1):
        claim = queued_store.claim_jobs([number], "v1")
        finish_claim(queued_store, claim, status=status, reason=reason, reason_code=code)
    too_large = ResultFilter(failed=True, reason="TOO_LARGE")
    (result,) = read_results(catalog, too_large)
    assert (result.id, result.reason_code) == ("a", FailureCode.TOO_LARGE)
    assert count_results(catalog, ResultFilter(failed=True, reason="too_")) == 0
    assert collect_numbers(jobs.queue_results(catalog, too_large, Priority.NEW)) == [1]


def test_changed_song_reports_no_reason_or_code(job_store):
    catalog = job_store.catalog
    tag_waiting_songs(catalog, status="failed", reason="is empty", reason_code=FailureCode.EMPTY)
    import_songs(catalog, [build_song("a", stamp="2")])
    assert [(result.reason, result.reason_code) for result in read_results(catalog)] == [
        (None, None),
        *[("is empty", FailureCode.EMPTY)] * 2,
    ]


def test_only_pending_songs_are_queued_by_id(job_store):
    catalog = job_store.catalog
    tag_waiting_songs(catalog)
    import_songs(catalog, [build_song("b", lyrics="new"), build_song("d"), build_song("e")])
    batches = jobs.queue_pending_songs(catalog, ["a", "b", "d"], Priority.URGENT)
    assert collect_numbers(batches) == [2, 4]
    assert read_status(catalog, None).backlog.active == {"urgent": 2, "new": 0, "retag": 0}
