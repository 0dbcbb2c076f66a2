"""Device selection, CPU thread limits, mixed precision and host-device transfers."""

import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import torch
from torch import Tensor

from genretag.shared.errors import GenretagError

NVIDIA_DRIVER_DIRECTORY = Path("/proc/driver/nvidia")  # visible in a container without the GPU
_PREFERS_ONEDNN = (
    torch.backends.cpu.get_cpu_capability() == "AVX512" and torch.backends.mkldnn.is_available()
)


def select_device(name: str | None) -> torch.device:
    """Return the device `name`, or for None CUDA if available, after running a kernel on it."""
    name = name or ("cuda" if torch.cuda.is_available() else "cpu")
    try:
        device = torch.device(name.lower())
        run_test_kernel(device)
    except (RuntimeError, AssertionError, ImportError) as error:
        raise GenretagError(
            f"Can't use device {name!r} ({_get_first_sentence(error)}). Check GENRETAG_DEVICE."
        ) from None
    return device


def describe_device(device: torch.device) -> str:
    """Return the name of `device`, with the model of a GPU."""
    is_cuda = device.type == "cuda"
    return f"{device} ({torch.cuda.get_device_name(device)})" if is_cuda else str(device)


def explain_unused_gpu(device: torch.device, requested_name: str | None) -> str | None:
    """If `device` is the CPU although the host has an NVIDIA driver, return the cause."""
    if device.type != "cpu" or not (shutil.which("nvidia-smi") or NVIDIA_DRIVER_DIRECTORY.exists()):
        return None
    if requested_name:
        cause = f"GENRETAG_DEVICE is {requested_name!r}."
    elif not torch.version.cuda:
        cause = f"torch {torch.__version__} was built without CUDA. Install a CUDA build of torch."
    else:
        cause = f"CUDA {torch.version.cuda} detects no device."
        try:
            torch.cuda.init()
        except (RuntimeError, AssertionError) as error:
            cause = f"CUDA {torch.version.cuda} cannot start ({_get_first_sentence(error)})."
        if (visible_devices := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
            cause += f" CUDA_VISIBLE_DEVICES is {visible_devices!r}."
        cause += " Check the driver, and that a container is given the GPU."
    return f"This host has an NVIDIA driver, but its GPU is not used: {cause}"


def _get_first_sentence(error: Exception) -> str:
    return str(error).split(". ")[0].partition("\n")[0]


def run_test_kernel(device: torch.device) -> None:
    """Raise if `device` cannot compute. An allocation alone succeeds on an unsupported GPU."""
    torch.ones(1, device=device).add_(1).item()


def limit_thread_pools() -> int:
    """Limit torch's and BLAS's thread pools to the available CPU count, and return that count.

    By default these libraries use the host's CPU count, regardless of a container's quota.
    """
    import joblib  # imported lazily: the networks must not depend on these two packages
    import threadpoolctl

    cpu_count: int = joblib.cpu_count()
    if torch.get_num_threads() > cpu_count:
        torch.set_num_threads(cpu_count)
    for library in threadpoolctl.ThreadpoolController().lib_controllers:
        if library.num_threads > cpu_count:
            library.set_num_threads(cpu_count)
    return cpu_count


def supports_dtype(dtype: torch.dtype, device: torch.device) -> bool:
    """Return whether `device` supports the half-precision `dtype` natively; emulation is slower."""
    if device.type == "cuda":
        return dtype == torch.float16 or torch.cuda.is_bf16_supported(including_emulation=False)
    return (
        device.type == "cpu" and dtype == torch.bfloat16 and torch.cpu._is_avx512_bf16_supported()
    )


def supports_int8(device: torch.device) -> bool:
    """Return whether oneDNN has int8 kernels for `device` that are faster than float32."""
    has_vector_instructions = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    return device.type == "cpu" and has_vector_instructions and torch.backends.mkldnn.is_available()


def create_autocast(device: torch.device, dtype: torch.dtype | None) -> torch.autocast:
    """Return a context that runs matrix products and convolutions in `dtype`, unless it is None."""
    return torch.autocast(device.type, dtype) if dtype else torch.autocast("cpu", enabled=False)


def multiply_matrices(left: Tensor, right: Tensor) -> Tensor:
    """Return `left @ right` for a two-dimensional `right`.

    On an AMD CPU with AVX-512, oneDNN's float32 product is twice as fast as torch's default, MKL's.
    Without AVX-512 it is slower.
    """
    if (
        _PREFERS_ONEDNN
        and left.is_cpu
        and left.dtype == right.dtype == torch.float32
        and not (torch.is_autocast_enabled("cpu") or left.requires_grad or right.requires_grad)
    ):
        product: Tensor = torch.ops.mkldnn._linear_pointwise(left, right.T, None, "none", [], "")
        return product
    return left @ right


def pad_row_count(row_count: int, device: torch.device) -> int:
    """Round `row_count` up to a power of two on CUDA, which plans kernels for each new shape."""
    return 1 << (row_count - 1).bit_length() if row_count and device.type == "cuda" else row_count


def allocate_host_buffer(device: torch.device, shape: Sequence[int], dtype: torch.dtype) -> Tensor:
    """Allocate host memory, pinned if `device` is CUDA so that copies overlap computation."""
    return torch.empty(shape, dtype=dtype, pin_memory=device.type == "cuda")


def copy_to_host(tensor: Tensor) -> Tensor:
    """Return `tensor.cpu()`, waiting for the GPU on a blocking event instead of a busy loop."""
    if tensor.is_cuda:
        completion_event = torch.cuda.Event(blocking=True)
        completion_event.record(torch.cuda.current_stream(tensor.device))
        completion_event.synchronize()
    return tensor.cpu()


class MemoryPinner:
    """Page-locks existing host memory, so that a GPU copies from it without using the CPU."""

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._addresses: list[int] = []

    def pin_memory(self, address: int, byte_count: int) -> None:
        """Page-lock `byte_count` bytes at `address`. If the driver refuses, they stay pageable."""
        if self._device.type != "cuda":
            return
        portable_flag = 1  # cudaHostRegisterPortable
        with suppress(RuntimeError), torch.cuda.device(self._device):
            if int(torch.cuda.cudart().cudaHostRegister(address, byte_count, portable_flag)) == 0:
                self._addresses.append(address)
            else:
                run_test_kernel(self._device)  # consumes this thread's pending CUDA error

    def close(self) -> None:
        """Unregister all memory that was pinned."""
        while self._addresses:
            torch.cuda.cudart().cudaHostUnregister(self._addresses.pop())
