"""The states and priorities of jobs, and batches of queued jobs."""

from collections.abc import Iterator, Sequence
from enum import IntEnum, StrEnum
from itertools import batched
from typing import NamedTuple

MIN_CHUNK_SIZE, MAX_CHUNK_SIZE = 32, 128  # songs per message, claim and result write
TARGET_CHUNK_COUNT = 32
RETRY_GROUP_SIZES = {1: 32, 2: 1, 3: 1}
"""The maximum number of jobs in a claim, by their failed attempts.

A worker rarely dies because of a song, so the first retry runs at nearly full throughput. Later
retries isolate each song. Every further step of splitting would cost another worker.
"""
MAX_ATTEMPTS = len(RETRY_GROUP_SIZES) + 1


class JobState(StrEnum):
    """The values of `jobs.state`."""

    NEW = "new"  # imported or changed, and not yet queued
    QUEUED = "queued"
    RUNNING = "running"  # leased until `due_at`
    DEFERRED = "deferred"  # to be requeued at `due_at`
    CANCELLED = "cancelled"


ACTIVE_STATES = (JobState.QUEUED, JobState.RUNNING, JobState.DEFERRED)


class Priority(IntEnum):
    """The values of `jobs.priority`. Lower values are processed first."""

    URGENT = 0
    NEW = 1
    RETAG = 2


class JobBatch(NamedTuple):
    """Queued jobs of one priority."""

    priority: Priority
    song_numbers: list[int]

    def split_into_chunks(self, max_size: int = MAX_CHUNK_SIZE) -> Iterator[list[int]]:
        """Split a small batch finely, for parallelism, and a large one coarsely, for throughput."""
        size = min(max(MIN_CHUNK_SIZE, len(self.song_numbers) // TARGET_CHUNK_COUNT), max_size)
        return map(list, batched(self.song_numbers, size))


def group_by_priority(jobs: Sequence[Sequence[int]]) -> Iterator[JobBatch]:
    """Group `(song number, priority)` pairs into batches, highest priority first."""
    for priority in Priority:
        if numbers := sorted(number for number, job_priority in jobs if job_priority == priority):
            yield JobBatch(priority, numbers)
