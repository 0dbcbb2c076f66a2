"""Each recipe's model stage on a GPU, against a song-by-song loop on the same device.

PYTHONPATH=.typing python -m benchmarks.gpu [RECIPE...]

The weights are random and the audio is generated. Both sides start from a decoder's output in
pinned shared memory; `benchmarks.gpu_worker` includes the decoding.
"""

import sys
import time
from concurrent.futures import Future
from contextlib import closing

import torch

from genretag.shared.decoding.shared_memory import SlotArena
from genretag.shared.devices import MemoryPinner
from genretag.shared.inference.batcher import MAX_BATCH_SIZE, MAX_THREAD_COUNT, Batcher
from genretag.shared.inference.model import Model
from harness.random_model import RECIPES, build_random_version, generate_inputs, wrap_inputs
from harness.reference_model import build_reference_model, score_individually

MEASURE_SECONDS = 2
DISTINCT_SONG_COUNT = 64  # their excerpts exceed the GPU's cache
CUDA = torch.device("cuda")


def measure_rate(score_songs):
    """Return the songs per second of repeated calls of `score_songs`, after one warm-up call."""
    score_songs()
    start_time, song_count = time.perf_counter(), 0
    while (elapsed_seconds := time.perf_counter() - start_time) < MEASURE_SECONDS:
        song_count += len(score_songs())
    return song_count / elapsed_seconds


def measure_loop_rate(version, inputs):
    model = build_reference_model(version, CUDA)
    return measure_rate(lambda: score_individually(model, wrap_inputs(inputs)))


def measure_batched_rate(version, inputs):
    model, batch_size = Model(version, CUDA), MAX_BATCH_SIZE["cuda"]
    inputs = inputs * (32 * batch_size // len(inputs))
    with closing(
        Batcher(CUDA, max_batch_size=batch_size, thread_count=MAX_THREAD_COUNT["cuda"])
    ) as batcher:

        def score_songs():
            futures = [Future() for _ in inputs]
            for song, future in zip(wrap_inputs(inputs), futures, strict=True):
                batcher.enqueue_item(model.score_batch, song, future, flush=future is futures[-1])
            return [future.result() for future in futures]

        return measure_rate(score_songs)


def copy_to_arena(arena, song_inputs):
    slot = arena.acquire_slot()
    return arena.read_arrays(slot, arena.write_arrays(slot, song_inputs))


def main(recipes):
    if not torch.cuda.is_available():
        sys.exit("torch finds no CUDA device.")
    print(f"torch {torch.__version__}, {torch.cuda.get_device_name()}\n")
    print("| Recipe | Song by song, songs/s | Batched, songs/s | Ratio |")
    for recipe in recipes or RECIPES:
        version = build_random_version(recipe)
        with (
            closing(MemoryPinner(CUDA)) as pinner,
            closing(SlotArena.create(DISTINCT_SONG_COUNT, pinner.pin_memory)) as arena,
        ):
            inputs = generate_inputs(version, 8) * (DISTINCT_SONG_COUNT // 8)
            inputs = [copy_to_arena(arena, song_inputs) for song_inputs in inputs]
            loop_rate = measure_loop_rate(version, inputs)
            rate = measure_batched_rate(version, inputs)
        print(f"| `{recipe}` | {loop_rate:,.0f} | {rate:,.0f} | {rate / loop_rate:.1f}x |")


if __name__ == "__main__":
    main(sys.argv[1:])
