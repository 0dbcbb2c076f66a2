"""Buffers a stream in a temporary file."""

import pickle
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack


def spool_items[T](items: Iterable[T]) -> Iterator[T]:
    """Consume all of `items` now, and return an iterator over their copies.

    The producer is not kept waiting for the consumer, and if it fails, nothing has been consumed.
    """
    with ExitStack() as stack:
        file, item_count = stack.enter_context(tempfile.TemporaryFile()), 0
        for item in items:
            pickle.dump(item, file)
            item_count += 1
        file.seek(0)
        cleanup = stack.pop_all()

    def load_items() -> Iterator[T]:
        with cleanup:
            for _ in range(item_count):
                yield pickle.load(file)

    return load_items()
