"""A GPU error is never reported as the failure of a song."""

import subprocess
import sys
from concurrent.futures import Future
from contextlib import closing

import pytest
import torch

from genretag.shared.errors import DeviceError, UnavailableError
from genretag.shared.inference.batcher import Batcher
from tests.gpu.conftest import needs_gpu

# Runs in a subprocess, since the error leaves the CUDA context unusable.
STICKY_ERROR_SCRIPT = """
from concurrent.futures import Future
import torch
from genretag.shared.inference.batcher import Batcher

def index_tensor(indices):
    return torch.arange(4, device="cuda")[torch.tensor(indices, device="cuda")].tolist()

batcher = Batcher(torch.device("cuda"), max_batch_size=2, thread_count=2)
for indices in ([0, 1], [2, 1000], [0, 1]):
    futures = [Future() for _ in indices]
    for index, future in zip(indices, futures):
        batcher.enqueue_item(index_tensor, index, future)
    print("outcome", *(type(f.exception() or f.result()).__name__ for f in futures), flush=True)
"""


def run_one_item(batcher, batch_function):
    future = Future()
    batcher.enqueue_item(batch_function, "song", future, flush=True)
    return type(future.exception() or future.result())


@pytest.mark.parametrize(
    ("message", "expected_error", "expected_next_outcome"),
    [
        ("CUDA error: CUBLAS_STATUS_EXECUTION_FAILED", DeviceError, DeviceError),
        ("cuDNN error: CUDNN_STATUS_INTERNAL_ERROR", DeviceError, DeviceError),
        ("CUDA error: CUBLAS_STATUS_ALLOC_FAILED", UnavailableError, str),
        ("shapes cannot be multiplied", RuntimeError, str),
    ],
)
def test_runtime_errors_are_classified(device, message, expected_error, expected_next_outcome):
    def raise_error(_):
        raise RuntimeError(message)

    with closing(Batcher(device, max_batch_size=4, thread_count=1)) as batcher:
        assert run_one_item(batcher, raise_error) is expected_error
        assert run_one_item(batcher, list) is expected_next_outcome


@needs_gpu
def test_sticky_cuda_error_raises_device_error_for_every_later_song():
    process = subprocess.run(
        [sys.executable, "-c", STICKY_ERROR_SCRIPT], capture_output=True, text=True, timeout=120
    )
    outcomes = [line for line in process.stdout.splitlines() if line.startswith("outcome")]
    assert outcomes == ["outcome int int", *["outcome DeviceError DeviceError"] * 2], process.stderr
    assert torch.ones(1, device="cuda").item() == 1
