"""The rate at which one process preprocesses songs, with no queue, socket or model."""

import time
from contextlib import nullcontext
from itertools import cycle

from genretag.shared.decoding.preprocessing import preprocess_song
from genretag.shared.preprocessing_specs import DecodeJob


def measure_decode_rate(songs, preprocessing_by_encoder, barrier, duration_seconds):
    """Return songs per second over `duration_seconds`, once every process reaches `barrier`."""
    uses_audio = any(spec.input == "audio" for spec in preprocessing_by_encoder.values())
    jobs = cycle(
        DecodeJob(song.audio if uses_audio else None, song.lyrics, None, preprocessing_by_encoder)
        for song in songs
    )

    def preprocess_next_song():
        assert preprocess_song(next(jobs), nullcontext(), lambda: None).inputs

    preprocess_next_song()
    barrier.wait()
    start_time, song_count = time.perf_counter(), 0
    while (elapsed_seconds := time.perf_counter() - start_time) < duration_seconds:
        preprocess_next_song()
        song_count += 1
    return song_count / elapsed_seconds
