"""`ChunkProcessor` under a stalled model, a failed device and a catalog outage."""

import threading
from contextlib import closing

import pytest

from genretag.shared.catalog import JobState, jobs
from genretag.shared.catalog.claims import JobStore
from genretag.shared.catalog.importer import import_songs
from genretag.shared.catalog.results import read_results
from genretag.shared.errors import DeviceError, UnavailableError
from genretag.shared.inference.model import Model
from genretag.shared.inference.pipeline import Pipeline
from genretag.shared.models import Registry
from genretag.shared.song import Song
from genretag.worker.chunk_processor import ChunkObserver, ChunkProcessor
from harness.servers import wait_until
from tests.shared.catalog.fake_worker import collect_numbers, expire_deadlines


@pytest.fixture
def pipeline(trained_settings):
    with Pipeline(trained_settings) as pipeline:
        yield pipeline


@pytest.fixture
def model(trained_settings, pipeline):
    return Model(Registry(trained_settings.models_url).fetch_version("v1"), pipeline.device)


@pytest.fixture
def numbers(catalog):
    import_songs(catalog, [Song("1")])
    return collect_numbers(jobs.queue_waiting_jobs(catalog))


def test_stalled_model_is_unhealthy_and_lets_its_leases_expire(catalog, pipeline, model, numbers):
    score, unblocked = model.score_batch, threading.Event()
    model.score_batch = lambda batch: unblocked.wait() and score(batch)
    processor = ChunkProcessor(
        JobStore(catalog, 1), pipeline, list, ChunkObserver(), stall_timeout_seconds=0.5
    )
    with closing(processor):
        assert not processor.is_stalled
        thread = threading.Thread(target=processor.process_chunk, args=(numbers, model))
        thread.start()
        try:
            wait_until(lambda: processor.is_stalled, "the stall to be detected")
            expired = wait_until(lambda: list(jobs.requeue_expired_jobs(catalog)), "lease expiry")
            assert collect_numbers(expired) == numbers
        finally:
            unblocked.set()
            thread.join()
        assert not processor.is_stalled
    assert next(read_results(catalog)).status == "pending"


@pytest.mark.parametrize(("death_count", "expected_sizes"), [(1, [32, 2]), (3, [1] * 34)])
def test_jobs_of_a_killed_worker_are_retried_in_groups_that_shrink(
    catalog, pipeline, model, death_count, expected_sizes
):
    import_songs(catalog, [Song(str(i)) for i in range(34)])
    numbers, job_store = collect_numbers(jobs.queue_waiting_jobs(catalog)), JobStore(catalog, 60)
    for _ in range(death_count):
        job_store.claim_jobs(numbers, model.digest, include_retries=True)
        expire_deadlines(catalog)
        assert collect_numbers(jobs.requeue_expired_jobs(catalog)) == numbers
    observer, claim_sizes = ChunkObserver(), []
    observer.record_results = lambda results: claim_sizes.append(len(results))
    with closing(ChunkProcessor(job_store, pipeline, list, observer)) as processor:
        processor.process_chunk(numbers, model)
    assert [size for size in claim_sizes if size] == expected_sizes
    assert {result.status for result in read_results(catalog)} == {"undecided"}


def test_device_error_releases_jobs_and_drains(catalog, pipeline, model, numbers):
    def raise_device_error(_):
        raise DeviceError("The device failed.")

    model.score_batch, published, job_store = raise_device_error, [], JobStore(catalog, 60)
    processor = ChunkProcessor(job_store, pipeline, published.extend, ChunkObserver())
    with closing(processor), pytest.raises(DeviceError):
        processor.process_chunk(numbers, model)
    assert processor.draining.is_set()
    assert collect_numbers(published) == numbers
    assert jobs.count_active_jobs(catalog, states=[JobState.QUEUED]) == 1
    assert [job.attempts for job in job_store.claim_jobs(numbers, model.digest).jobs] == [1]


@pytest.mark.parametrize("is_draining", [False, True])
def test_catalog_outage_is_retried_unless_draining(catalog, pipeline, model, numbers, is_draining):
    job_store, calls = JobStore(catalog, 60), []
    finish_jobs = job_store.finish_jobs

    def fail_three_times(*arguments):
        calls.append(arguments)
        if is_draining:
            processor.drain()
        if len(calls) <= 3:
            raise UnavailableError("The catalog is unavailable.")
        return finish_jobs(*arguments)

    job_store.finish_jobs = fail_three_times
    with closing(ChunkProcessor(job_store, pipeline, list, ChunkObserver())) as processor:
        if is_draining:
            with pytest.raises(UnavailableError):
                processor.process_chunk(numbers, model)
        else:
            processor.process_chunk(numbers, model)
    expected = (3, "pending") if is_draining else (4, "undecided")
    assert (len(calls), next(read_results(catalog)).status) == expected
