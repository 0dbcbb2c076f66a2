"""A decoder process. It never imports torch, and exits when its parent's socket closes."""

import os
import pickle
import socket
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from genretag.shared.decoding.preprocessing import preprocess_song
from genretag.shared.decoding.shared_memory import SlotArena
from genretag.shared.errors import GenretagError, SongError
from genretag.shared.preprocessing_specs import DecodeJob, PreprocessedSong

THREAD_COUNT = 16  # at least the number of requests that the pool keeps in flight
HEARTBEAT_SECONDS = 0.5


class _NetworkWait:
    """Releases the decode lock while a song waits on the network, and times the wait."""

    def __init__(self, decode_lock: threading.Lock) -> None:
        self._decode_lock = decode_lock
        self.fetch_seconds = self.blocked_seconds = 0.0

    def __enter__(self) -> None:
        self._decode_lock.release()
        self._start_time = time.perf_counter()

    def __exit__(self, *_: object) -> None:
        self.fetch_seconds += time.perf_counter() - self._start_time
        self._decode_lock.acquire()
        self.blocked_seconds += time.perf_counter() - self._start_time


class DecoderServer:
    """Answers the parent's requests with dicts of responses. An empty dict is a heartbeat."""

    def __init__(self, parent: socket.socket, arena: SlotArena) -> None:
        self._parent, self._arena = parent, arena
        self._send_lock = threading.Lock()
        # One song decodes at a time: concurrent threads would contend for the GIL at every frame.
        self._decode_lock = threading.Lock()
        self._last_send_time = 0.0
        self._pending_ids: set[int] = set()
        self._unsent_responses: dict[int, PreprocessedSong | GenretagError] = {}

    def serve_requests(self) -> None:
        """Read and dispatch requests until the socket closes, which raises `EOFError`."""
        local_executor, remote_executor = ThreadPoolExecutor(1), ThreadPoolExecutor(THREAD_COUNT)
        reader = self._parent.makefile("rb")
        preprocessing = None
        self._flush_responses()
        while True:
            requests = pickle.load(reader)
            self._pending_ids.update(request_id for request_id, _, _ in requests)
            for request_id, slot, job in requests:
                if job.preprocessing_by_encoder is None:  # unchanged since the previous request
                    job.preprocessing_by_encoder = preprocessing
                preprocessing = job.preprocessing_by_encoder
                executor = remote_executor if job.audio and job.audio.is_remote else local_executor
                executor.submit(self._handle_request, request_id, slot, job)

    def _handle_request(self, request_id: int, slot: int | None, job: DecodeJob) -> None:
        self._send_heartbeat()
        response = self._run_job(slot, job)
        with self._send_lock:
            self._unsent_responses[request_id] = response
            self._pending_ids.remove(request_id)
        # Each message wakes the parent, so responses wait until half of the requests are done. That
        # leaves the parent time to send more. A wait on the network has no such bound.
        is_remote = job.audio and job.audio.is_remote
        if is_remote or len(self._unsent_responses) >= len(self._pending_ids):
            self._flush_responses()

    def _run_job(self, slot: int | None, job: DecodeJob) -> PreprocessedSong | GenretagError:
        network_wait = _NetworkWait(self._decode_lock)
        try:
            with self._decode_lock:
                song = preprocess_song(job, network_wait, self._send_heartbeat)
                song.inputs = self._arena.write_arrays(slot, song.inputs)
        except GenretagError as error:
            return error
        except Exception as error:  # noqa: BLE001 - any error that a file causes fails only its song
            return SongError(f"preprocessing raised {error!r:.200}")
        if network_wait.fetch_seconds:
            song.stage_seconds["fetch"] = network_wait.fetch_seconds
            song.stage_seconds["decode"] -= network_wait.blocked_seconds
        return song

    def _send_heartbeat(self) -> None:
        if time.monotonic() - self._last_send_time > HEARTBEAT_SECONDS:
            self._flush_responses()

    def _flush_responses(self) -> None:
        with self._send_lock:
            responses, self._unsent_responses = self._unsent_responses, {}
            self._parent.sendall(pickle.dumps(responses, protocol=5))
        self._last_send_time = time.monotonic()


if __name__ == "__main__":
    socket_descriptor, arena_descriptor = map(int, sys.argv[1:])
    server = DecoderServer(socket.socket(fileno=socket_descriptor), SlotArena(arena_descriptor))
    try:
        server.serve_requests()
    except (EOFError, OSError, pickle.UnpicklingError):
        os._exit(0)  # without joining a thread that may be blocked
