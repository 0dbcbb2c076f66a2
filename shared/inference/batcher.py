"""Groups songs from concurrent callers into batches for the model."""

import heapq
import itertools
import logging
import re
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any, NamedTuple

import torch

from genretag.shared.devices import run_test_kernel
from genretag.shared.errors import DeviceError, UnavailableError

log = logging.getLogger(__name__)

MAX_BATCH_SIZE = {"cpu": 8, "cuda": 64}
MAX_LIGHTWEIGHT_BATCH_SIZE = 64  # for songs that need no audio network or transformer
# More threads contend for the GIL; run more workers instead.
MAX_THREAD_COUNT = {"cpu": 8, "cuda": 2}
# How long a partial batch waits for more songs. On a GPU, a batch costs the host the same time
# whatever its size.
BATCH_DELAY_SECONDS = {"cpu": 0.01, "cuda": 0.15}

_ALLOCATION_ERROR = re.compile("out of memory|ALLOC(ATION)?_FAILED")
_CUDA_ERROR = re.compile("CUDA|CUBLAS|CUDNN|CUFFT|CUSPARSE", re.IGNORECASE)

BatchFunction = Callable[[Sequence[Any]], Sequence[Any]]


class _Entry(NamedTuple):
    priority: int
    sequence_number: int
    batch_function: BatchFunction
    item: Any
    future: Future[Any]
    weight: float


class Batcher:
    """Runs queued items in batches of up to `max_batch_size`, on `thread_count` threads.

    An item has a weight of 1; `MAX_LIGHTWEIGHT_BATCH_SIZE` lightweight items fill a batch.

    On a CPU a batch runs on one core, which is faster than spreading it over cores that the
    decoders share. On a GPU each thread has its own stream, so one copies while another computes.
    """

    def __init__(
        self,
        device: torch.device,
        *,
        max_batch_size: int,
        thread_count: int,
        on_batch: Callable[[int, float], None] = lambda *_: None,
    ) -> None:
        self._device = device
        self.max_batch_size = max_batch_size
        self._on_batch = on_batch
        self._delay_seconds = BATCH_DELAY_SECONDS.get(device.type, BATCH_DELAY_SECONDS["cpu"])
        self._heap: list[_Entry] = []
        self._queued_weight = 0.0
        self._reduced_weight = min(1, max_batch_size / MAX_LIGHTWEIGHT_BATCH_SIZE)
        self._capacity = 2 * max_batch_size
        self._sequence_numbers = itertools.count()
        self._deadline = 0.0
        self._closed = False
        self._device_error: DeviceError | None = None
        self._lock = threading.Lock()
        self._batch_ready = threading.Condition(self._lock)
        self._not_full = threading.Condition(self._lock)
        self._threads = [
            threading.Thread(target=self._serve_batches, name="batcher", daemon=True)
            for _ in range(thread_count)
        ]
        for thread in self._threads:
            thread.start()

    def enqueue_item(
        self,
        batch_function: BatchFunction,
        item: Any,
        future: Future[Any],
        priority: int = 0,
        *,
        flush: bool = False,
        is_lightweight: bool = False,
    ) -> None:
        """Queue `item`, blocking while the queue is full.

        `future` receives the item's element of `batch_function(batch)`. Lower priorities run first.
        With `flush`, a partial batch does not wait for more items.
        """
        weight = self._reduced_weight if is_lightweight else 1
        with self._lock:
            while self._queued_weight >= self._capacity:
                self._not_full.wait()
            number = next(self._sequence_numbers)
            heapq.heappush(
                self._heap, _Entry(priority, number, batch_function, item, future, weight)
            )
            self._queued_weight += weight
            if flush or len(self._heap) == 1:
                self._deadline = 0 if flush else time.monotonic() + self._delay_seconds
            # Waking a thread for every item would cost a context switch per song.
            if flush or len(self._heap) == 1 or self._queued_weight >= self.max_batch_size:
                self._batch_ready.notify()

    def close(self) -> None:
        """Run the queued items, then stop the threads."""
        with self._lock:
            self._closed = True
            self._batch_ready.notify_all()
        for thread in self._threads:
            thread.join()

    def _serve_batches(self) -> None:
        torch.set_num_threads(1)
        if self._device.type == "cuda":
            torch.cuda.set_stream(torch.cuda.Stream(self._device))
        while entries := self._take_batch():
            # Entries differ in `batch_function` only while the model is being replaced.
            for _, batch in itertools.groupby(entries, key=lambda entry: entry.batch_function):
                self._run_batch(list(batch))

    def _take_batch(self) -> list[_Entry]:
        """Block until a batch is full or due. Return an empty list once closed and drained."""
        with self._lock:
            while not self._closed and self._queued_weight < self.max_batch_size:
                timeout = self._deadline - time.monotonic() if self._heap else None
                if timeout is not None and timeout <= 0:
                    break
                self._batch_ready.wait(timeout)
            entries, batch_weight = [], 0.0
            while self._heap and batch_weight < self.max_batch_size:
                entries.append(heapq.heappop(self._heap))
                batch_weight += entries[-1].weight
            self._queued_weight -= batch_weight
            self._not_full.notify_all()
            if self._heap:
                self._batch_ready.notify()
            return entries

    def _run_batch(self, batch: list[_Entry]) -> None:
        if self._device_error:
            for entry in batch:
                entry.future.set_exception(self._device_error)
            return
        start_time = time.perf_counter()
        try:
            outputs = batch[0].batch_function([entry.item for entry in batch])
        except Exception as error:  # noqa: BLE001 - every error is passed to a caller
            failure = self._classify_error(error, len(batch))
        else:
            self._on_batch(len(batch), time.perf_counter() - start_time)
            for entry, output in zip(batch, outputs, strict=True):
                entry.future.set_result(output)
            return
        if len(batch) == 1:
            batch[0].future.set_exception(failure)
        else:  # halves need less memory, and isolate a song that causes an error
            self._run_batch(batch[: len(batch) // 2])
            self._run_batch(batch[len(batch) // 2 :])

    def _classify_error(self, error: Exception, song_count: int) -> Exception:
        """Return the error to report. A GPU error is retryable, so it never fails a song."""
        message = str(error).partition("\n")[0]
        if not isinstance(error, RuntimeError):
            return error
        if isinstance(error, torch.OutOfMemoryError) or _ALLOCATION_ERROR.search(message):
            self.max_batch_size = max(1, min(self.max_batch_size, song_count // 2))
            log.warning(
                "Out of GPU memory", extra={"event": "batch_shrunk", "size": self.max_batch_size}
            )
            return UnavailableError("The GPU has too little free memory for one song.")
        # A library's error on a larger batch may not recur on its halves.
        if (song_count == 1 and _CUDA_ERROR.search(message)) or not self._is_device_usable():
            self._device_error = DeviceError(f"The GPU failed ({message}). Restart this process.")
            return self._device_error
        return error

    def _is_device_usable(self) -> bool:
        try:
            run_test_kernel(self._device)
        except RuntimeError:
            return False
        return True
