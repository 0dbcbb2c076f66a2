"""The stale-while-revalidate cache."""

import itertools
import threading

from genretag.web.background_cache import BackgroundCache
from harness.servers import wait_until


def test_previous_value_is_served_during_a_slow_refresh():
    counter, unblocked = itertools.count(), threading.Event()

    def compute_value():
        if value := next(counter):
            unblocked.wait()
        return value

    cache = BackgroundCache(compute_value)
    assert [cache.get_value() for _ in range(3)] == [0, 0, 0]
    unblocked.set()
    assert wait_until(cache.get_value, "the next value") >= 1
