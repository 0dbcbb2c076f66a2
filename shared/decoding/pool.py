"""Supervises the decoder processes, so that a crash or a hang fails only its own song."""

import itertools
import logging
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

from genretag.shared.decoding.connection import CONNECTION_ERRORS, DecoderConnection, DecodeResponse
from genretag.shared.decoding.shared_memory import PinMemory, SlotArena
from genretag.shared.errors import SongError, UnavailableError
from genretag.shared.preprocessing_specs import DecodeJob, PreprocessedSong
from genretag.shared.result import FailureCode

log = logging.getLogger(__name__)

MAX_ATTEMPTS = 3
MAX_IN_FLIGHT = 16
"""Requests in flight to one decoder: enough to hide S3's latency, or to batch lyrics."""
# For local audio. The minimum spreads a few songs over all decoders. Under a backlog, the maximum
# lets one message carry several songs, so that this process wakes less often.
MIN_LOCAL_IN_FLIGHT, MAX_LOCAL_IN_FLIGHT = 2, 8


@dataclass
class DecodeRequest:
    """A job, its priority, and the destinations of its response."""

    priority: int
    job: DecodeJob
    future: Future[Any]
    """Receives the song's error. It can be cancelled until the request is sent to a decoder."""
    on_success: Callable[[PreprocessedSong], None]
    id: int = field(default_factory=itertools.count().__next__)

    def deliver_response(self, response: DecodeResponse) -> None:
        """Pass a preprocessed song to `on_success`, or an error to `future`."""
        if isinstance(response, PreprocessedSong):
            self.on_success(response)
        else:
            self.future.set_exception(response)


class DecoderPool:
    """Distributes requests over decoder processes, and restarts those that crash or hang."""

    def __init__(
        self,
        process_count: int,
        timeout_seconds: float,
        *,
        buffered_count: int = 0,
        pin_memory: PinMemory | None = None,
    ) -> None:
        """Start `process_count` decoders, each killed after `timeout_seconds` without progress.

        Shared memory is reserved for the requests in flight, plus `buffered_count` responses that
        the caller holds. Excerpts that do not fit in it are pickled through the socket.
        """
        self._timeout_seconds = timeout_seconds
        self._arena = SlotArena.create(process_count * MAX_IN_FLIGHT + buffered_count, pin_memory)
        self._queue: queue.PriorityQueue[tuple[int, int, DecodeRequest]] = queue.PriorityQueue()
        self._closed = False
        self._connections = [
            DecoderConnection(self._arena, timeout_seconds) for _ in range(process_count)
        ]
        self._in_flight: list[dict[int, DecodeRequest]] = [{} for _ in range(process_count)]
        self._threads = [
            threading.Thread(target=self._supervise_decoder, args=(i,), name="decoder", daemon=True)
            for i in range(process_count)
        ]
        for thread in self._threads:
            thread.start()

    def submit_request(self, request: DecodeRequest) -> None:
        """Queue `request`; lower priorities run first. The caller must bound the queue's length."""
        self._queue.put((request.priority, request.id, request))

    @property
    def is_idle(self) -> bool:
        """Whether no request is queued or in flight."""
        return not any(self._in_flight) and self._queue.empty()

    def close(self) -> None:
        """Kill the decoders, fail the requests in flight, and cancel the queued ones."""
        if self._closed:
            return
        self._closed = True
        for connection in self._connections:
            connection.kill_process()
        # A sentinel request wakes the idle supervisors.
        self.submit_request(DecodeRequest(-1, DecodeJob(), Future(), lambda _: None))
        for thread in self._threads:
            thread.join()
        for connection in self._connections:
            connection.close()
        while not self._queue.empty():
            self._queue.get()[-1].future.cancel()
        self._arena.close()

    def _supervise_decoder(self, index: int) -> None:
        in_flight = self._in_flight[index]
        while not self._closed:
            try:
                if jobs := self._take_jobs(in_flight):
                    self._connections[index].send_jobs(jobs)
                responses = self._connections[index].receive_responses()
            except UnavailableError as error:
                self._restart_decoder(index, error)
                responses = dict.fromkeys(in_flight, error)
            except CONNECTION_ERRORS as error:
                self._restart_decoder(index, error)
                for request in list(in_flight.values()):
                    response = self._retry_in_isolation(index, request)
                    in_flight.pop(request.id).deliver_response(response)
                continue
            while responses:  # keeps no reference to a response, and so none to its shared memory
                request_id = next(iter(responses))
                in_flight.pop(request_id).deliver_response(responses.pop(request_id))
        for request in in_flight.values():
            request.deliver_response(UnavailableError("The decoders were stopped."))

    def _take_jobs(self, in_flight: dict[int, DecodeRequest]) -> dict[int, DecodeJob]:
        """Move queued requests to `in_flight` and return their jobs. Block while it is empty."""
        jobs = {}
        while self._has_capacity(in_flight):
            try:
                *_, request = self._queue.get(block=not in_flight)
            except queue.Empty:
                break
            if self._closed:
                self.submit_request(request)
                raise EOFError
            if request.future.set_running_or_notify_cancel():
                in_flight[request.id], jobs[request.id] = request, request.job
        return jobs

    def _has_capacity(self, in_flight: dict[int, DecodeRequest]) -> bool:
        if len(in_flight) >= MAX_IN_FLIGHT:
            return False
        audio = [request.job.audio for request in in_flight.values() if request.job.audio]
        if len(audio) < MIN_LOCAL_IN_FLIGHT or any(file.is_remote for file in audio):
            return True
        backlog_per_decoder = self._queue.qsize() // len(self._connections)
        return len(audio) < min(MAX_LOCAL_IN_FLIGHT, backlog_per_decoder)

    def _retry_in_isolation(self, index: int, request: DecodeRequest) -> DecodeResponse:
        """Retry `request` with no other in flight. The interrupted attempt counts as its first."""
        for _ in range(MAX_ATTEMPTS - 1):
            if self._closed:
                break
            try:
                self._connections[index].send_jobs({request.id: request.job})
                return self._connections[index].receive_responses()[request.id]
            except UnavailableError as error:
                self._restart_decoder(index, error)
                return error
            except CONNECTION_ERRORS as error:
                self._restart_decoder(index, error)
                verb = "hung" if isinstance(error, TimeoutError) else "crashed"
        if self._closed:
            return UnavailableError("The decoders were stopped.")
        message = f"the song {verb} the decoder {MAX_ATTEMPTS} times"
        return SongError(message, FailureCode.DECODER_DIED)

    def _restart_decoder(self, index: int, cause: Exception) -> None:
        if not self._closed:
            verb = "timed out" if isinstance(cause, TimeoutError) else "exited"
            log.warning("A decoder %s; restarting it", verb, extra={"event": "decoder_died"})
            self._connections[index].close()
            self._connections[index] = DecoderConnection(self._arena, self._timeout_seconds)
