"""The parent's end of one decoder process."""

import os
import pickle
import socket
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from genretag.shared.decoding.shared_memory import SlotArena
from genretag.shared.errors import GenretagError, UnavailableError
from genretag.shared.preprocessing_specs import DecodeJob, PreprocessedSong

START_TIMEOUT_SECONDS = 60
EXIT_TIMEOUT_SECONDS = 5
READ_BUFFER_BYTES = 1 << 18
DECODER_ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",
    "MALLOC_ARENA_MAX": "1",
    # Otherwise each song's arrays are mapped anew, and page faults take a tenth of the time.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(64 << 20),
}
CONNECTION_ERRORS = (OSError, EOFError, pickle.UnpicklingError)
"""Raised when the process has crashed or, as `TimeoutError`, has stopped sending heartbeats."""

DecodeResponse = PreprocessedSong | GenretagError


class DecoderConnection:
    """A decoder process, and the socket that carries its requests and responses."""

    def __init__(self, arena: SlotArena, timeout_seconds: float) -> None:
        """Start the process. Reads and writes fail after `timeout_seconds` without progress."""
        self._arena, self._timeout_seconds = arena, timeout_seconds
        self._slots: dict[int, int | None] = {}  # by the id of each request in flight
        self._sent_preprocessing: object = None
        self._has_started = False
        self._socket, child_socket = socket.socketpair()
        with child_socket:
            descriptors = child_socket.fileno(), arena.file_descriptor
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", f"{__package__}.process", *map(str, descriptors)],
                pass_fds=descriptors,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                env=os.environ | DECODER_ENVIRONMENT,
                process_group=0,  # a signal to the worker's group must not interrupt a drain
            )
        self._reader = self._socket.makefile("rb", READ_BUFFER_BYTES)

    def send_jobs(self, jobs: Mapping[int, DecodeJob]) -> None:
        """Send `jobs`, keyed by request id, in one message."""
        self._wait_until_started()
        message = []
        for request_id, job in jobs.items():
            slot = self._slots[request_id] = self._arena.acquire_slot() if job.audio else None
            # Send the preprocessing only when it changes: a vocabulary takes megabytes.
            if job.preprocessing_by_encoder is self._sent_preprocessing:
                job = replace(job, preprocessing_by_encoder=None)  # type: ignore[arg-type]
            else:
                self._sent_preprocessing = job.preprocessing_by_encoder
            message.append((request_id, slot, job))
        self._socket.sendall(pickle.dumps(message))

    def receive_responses(self) -> dict[int, DecodeResponse]:
        """Block until there is at least one response. Return the responses by request id."""
        responses: dict[int, DecodeResponse] = {}
        while not responses:  # an empty message is a heartbeat
            responses = pickle.load(self._reader)
        for request_id, response in responses.items():
            slot = self._slots.pop(request_id)
            if isinstance(response, PreprocessedSong):
                response.inputs = self._arena.read_arrays(slot, response.inputs)
            else:
                self._arena.release_slot(slot)
        return responses

    def kill_process(self) -> None:
        """Kill the process, which unblocks a thread that is in `receive_responses`."""
        self._process.kill()

    def close(self) -> None:
        """Kill and reap the process, and release its slots and its socket."""
        self._process.kill()
        with suppress(subprocess.TimeoutExpired):  # an unresponsive mount can block its exit
            self._process.wait(EXIT_TIMEOUT_SECONDS)
        while self._slots:
            self._arena.release_slot(self._slots.popitem()[1])
        self._reader.close()
        self._socket.close()

    def _wait_until_started(self) -> None:
        if not self._has_started:
            self._socket.settimeout(START_TIMEOUT_SECONDS)
            try:
                pickle.load(self._reader)
            except CONNECTION_ERRORS:
                raise UnavailableError("A decoder process could not start.") from None
            self._socket.settimeout(self._timeout_seconds)
            self._has_started = True
