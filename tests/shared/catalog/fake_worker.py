"""Claims and finishes jobs in a real catalog, without a model."""

from sqlalchemy import update

from genretag.shared.catalog import jobs, schema
from genretag.shared.catalog.claims import JobStore
from genretag.shared.result import Result, TaggingOutput
from genretag.shared.song import Embedding

EMBEDDING = Embedding("key", b"\0\1")


def collect_numbers(batches):
    return [number for batch in batches for number in batch.song_numbers]


def finish_claim(job_store, claim, genre="Rock", embedding=EMBEDDING, **fields):
    """Store a result with `genre` and `fields` for each job. Return how many were stored."""
    fields = {"status": "tagged", "predicted": (genre,), "model": claim.model_digest} | fields
    outcomes = {
        job.number: TaggingOutput(Result(job.song.id, **fields), embedding) for job in claim.jobs
    }
    return len(job_store.finish_jobs(claim, outcomes))


def tag_waiting_songs(catalog, model_digest="v1", **fields):
    """Queue, claim and finish every new or changed song. Return their count."""
    job_store, numbers = JobStore(catalog, 60), collect_numbers(jobs.queue_waiting_jobs(catalog))
    return finish_claim(job_store, job_store.claim_jobs(numbers, model_digest), **fields)


def expire_deadlines(catalog):
    """Move every lease and backoff deadline into the past."""
    catalog.execute(update(schema.jobs).where(schema.jobs.c.due_at.is_not(None)).values(due_at=0))
