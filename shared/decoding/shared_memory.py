"""Shared memory through which decoder processes return audio excerpts without pickling them."""

import ctypes
import mmap
import os
import tempfile
import weakref
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

SLOT_BYTES = 4 << 20  # holds the excerpts of any recipe; untouched pages use no memory
ALIGNMENT_BYTES = 64

PinMemory = Callable[[int, int], None]
"""Page-locks a range of host memory, given its address and its size in bytes."""


class ArrayReference(NamedTuple):
    """The location of an array within a slot."""

    offset: int
    shape: tuple[int, ...]
    dtype: str


class SlotArena:
    """Fixed-size slots in a memory-mapped file that a parent shares with its child processes.

    The parent acquires a slot for each request, the child writes arrays to it, and the parent
    reads them as views. The slot is released when the last of those views is garbage-collected,
    so it is never overwritten while an array refers to it.
    """

    def __init__(self, file_descriptor: int, pin_memory: PinMemory | None = None) -> None:
        """Map `file_descriptor`. `pin_memory` is called for each slot before its first read."""
        self.file_descriptor = file_descriptor
        self._buffer = mmap.mmap(file_descriptor, 0)
        self._pin_memory = pin_memory
        self._pinned_slots: set[int] = set()
        # A stack, so that a small working set keeps reusing the same pages.
        self._free_slots = list(reversed(range(len(self._buffer) // SLOT_BYTES)))

    @classmethod
    def create(cls, slot_count: int, pin_memory: PinMemory | None = None) -> Self:
        """Create an arena of `slot_count` slots in a new anonymous file."""
        file_descriptor = _create_anonymous_file()
        os.ftruncate(file_descriptor, slot_count * SLOT_BYTES)
        return cls(file_descriptor, pin_memory)

    def close(self) -> None:
        """Close the file. The mapping stays valid until its last array is garbage-collected."""
        os.close(self.file_descriptor)

    def acquire_slot(self) -> int | None:
        """Return the index of a free slot, or None if every slot is in use."""
        with suppress(IndexError):
            return self._free_slots.pop()
        return None

    def release_slot(self, slot: int | None) -> None:
        """Free a slot that was not passed to `read_arrays`."""
        if slot is not None:
            self._free_slots.append(slot)

    def write_arrays(self, slot: int | None, values: dict[str, Any]) -> dict[str, Any]:
        """Copy the arrays that fit to `slot`. Return `values` with references in their place."""
        if slot is None:
            return values
        memory, offset = self._get_slot_memory(slot), 0
        references: dict[int, ArrayReference] = {}  # by id, since encoders can share an array
        for value in values.values():
            is_new_array = isinstance(value, np.ndarray) and id(value) not in references
            if is_new_array and offset + value.nbytes <= SLOT_BYTES:
                references[id(value)] = ArrayReference(offset, value.shape, value.dtype.str)
                _view_array(memory, references[id(value)])[...] = value
                offset += -(-value.nbytes // ALIGNMENT_BYTES) * ALIGNMENT_BYTES
        return {name: references.get(id(value), value) for name, value in values.items()}

    def read_arrays(self, slot: int | None, values: dict[str, Any]) -> dict[str, Any]:
        """Replace the references in `values` with views, which take ownership of `slot`."""
        if slot is None:
            return values
        memory = self._get_slot_memory(slot)
        weakref.finalize(memory, self._free_slots.append, slot)
        if self._pin_memory and slot not in self._pinned_slots:
            self._pinned_slots.add(slot)
            self._pin_memory(memory.ctypes.data, SLOT_BYTES)
        return {
            name: _view_array(memory, value) if isinstance(value, ArrayReference) else value
            for name, value in values.items()
        }

    def _get_slot_memory(self, slot: int) -> NDArray[np.uint8]:
        return np.frombuffer(self._buffer, np.uint8, SLOT_BYTES, slot * SLOT_BYTES)


def _view_array(memory: NDArray[np.uint8], reference: ArrayReference) -> NDArray[Any]:
    return np.ndarray(reference.shape, reference.dtype, memory, reference.offset)


def _create_anonymous_file() -> int:
    """Return a file descriptor: on Linux a memfd, which /dev/shm's size does not limit.

    libc is called directly because some builds of CPython omit `os.memfd_create`.
    """
    memfd_create = getattr(ctypes.CDLL(None), "memfd_create", None)
    close_on_exec = 1
    if memfd_create and (file_descriptor := memfd_create(b"genretag", close_on_exec)) >= 0:
        return int(file_descriptor)
    with tempfile.TemporaryFile() as file:
        return os.dup(file.fileno())
