import threading
from concurrent.futures import Future
from contextlib import closing

import pytest
import torch

from genretag.shared.errors import UnavailableError
from genretag.shared.inference.batcher import Batcher


def run_behind_blocked_batch(batcher, entries, **options):
    """Queue `entries` while a batch blocks the thread. Return their outputs or exceptions."""
    started, release = threading.Event(), threading.Event()
    batcher.enqueue_item(lambda batch: [started.set(), release.wait()][:1], None, Future())
    started.wait()
    futures = [Future() for _ in entries]
    for (batch_function, item), future in zip(entries, futures, strict=True):
        batcher.enqueue_item(batch_function, item, future, **options)
    release.set()
    return [future.exception() or future.result() for future in futures]


def test_batches_are_filled_and_never_mix_models():
    def run_old_model(batch):
        return [("old", len(batch))] * len(batch)

    def run_new_model(batch):
        return [("new", len(batch))] * len(batch)

    with closing(Batcher(torch.device("cpu"), max_batch_size=4, thread_count=1)) as batcher:
        outputs = run_behind_blocked_batch(
            batcher, [(run_old_model, 0)] * 5 + [(run_new_model, 0)] * 3
        )
    assert outputs == [("old", 4)] * 4 + [("old", 1)] + [("new", 3)] * 3


def test_lightweight_items_form_larger_batches():
    def count_items(batch):
        return [len(batch)] * len(batch)

    with closing(Batcher(torch.device("cpu"), max_batch_size=8, thread_count=1)) as batcher:
        sizes = run_behind_blocked_batch(batcher, [(count_items, 0)] * 70, is_lightweight=True)
    assert sizes == [64] * 64 + [6] * 6


def test_lowest_priority_value_joins_the_next_batch():
    order, started, release = [], threading.Event(), threading.Event()

    def record_batch(batch):
        started.set()
        release.wait()
        order.extend(batch)
        return batch

    with closing(Batcher(torch.device("cpu"), max_batch_size=2, thread_count=1)) as batcher:
        batcher.enqueue_item(record_batch, "first", Future())
        started.wait()
        for item, priority in (("a", 2), ("b", 2), ("c", 1), ("urgent", 0)):
            batcher.enqueue_item(record_batch, item, Future(), priority)
        release.set()
    assert order == ["first", "urgent", "c", "a", "b"]


def test_error_fails_only_the_item_that_caused_it():
    def invert_items(batch):
        return [1 / item for item in batch]

    with closing(Batcher(torch.device("cpu"), max_batch_size=4, thread_count=1)) as batcher:
        first, second, *rest = run_behind_blocked_batch(
            batcher, [(invert_items, item) for item in (1, 0, 2, 4)]
        )
    assert (first, type(second), rest) == (1, ZeroDivisionError, [0.5, 0.25])


@pytest.mark.parametrize(("memory_limit", "expected_size"), [(3, 2), (0, 1)])
def test_out_of_memory_error_reduces_the_batch_size(memory_limit, expected_size):
    def run_with_memory_limit(batch):
        if len(batch) > memory_limit:
            raise torch.OutOfMemoryError
        return batch

    with closing(Batcher(torch.device("cpu"), max_batch_size=8, thread_count=1)) as batcher:
        outputs = run_behind_blocked_batch(
            batcher, [(run_with_memory_limit, item) for item in range(8)]
        )
        assert batcher.max_batch_size == expected_size
    assert (
        outputs == list(range(8))
        if memory_limit
        else {type(o) for o in outputs} == {UnavailableError}
    )
