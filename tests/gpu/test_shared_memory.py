import os
from contextlib import closing

import numpy as np
import pytest
import torch

from genretag.shared.decoding.shared_memory import SLOT_BYTES, ArrayReference, SlotArena
from genretag.shared.devices import MemoryPinner
from tests.gpu.conftest import needs_gpu


@pytest.fixture
def arena():
    with closing(SlotArena.create(2)) as arena:
        yield arena


def test_arrays_written_through_another_mapping_are_read_without_a_copy(arena):
    excerpts = np.random.default_rng(0).random((3, 1001), np.float32)
    values = {"first": excerpts, "second": excerpts, "columns": np.arange(5), "text": "la la"}
    slot = arena.acquire_slot()
    with closing(SlotArena(os.dup(arena.file_descriptor))) as child_arena:
        message = child_arena.write_arrays(slot, values)
    assert [type(value) for value in message.values()] == [ArrayReference] * 3 + [str]
    received = arena.read_arrays(slot, message)
    np.testing.assert_equal(received, values)
    assert np.shares_memory(received["first"], received["second"])


def test_a_slot_is_reused_only_after_its_last_view_is_collected(arena):
    slot, _other_slot = arena.acquire_slot(), arena.acquire_slot()
    received = arena.read_arrays(slot, arena.write_arrays(slot, {"x": np.ones((4, 8))}))
    view = torch.from_numpy(received.pop("x")[1:].reshape(-1))
    assert arena.acquire_slot() is None
    del view
    assert arena.acquire_slot() == slot


def test_arrays_stay_in_the_message_if_they_do_not_fit_or_no_slot_is_free(arena):
    values = {"large": np.ones(SLOT_BYTES + 1, np.uint8), "small": np.ones(3)}
    message = arena.write_arrays(arena.acquire_slot(), values)
    assert message["large"] is values["large"]
    assert isinstance(message["small"], ArrayReference)
    assert arena.read_arrays(None, arena.write_arrays(None, values)) is values


@needs_gpu
def test_slots_are_pinned_and_a_failed_registration_leaves_the_gpu_usable():
    with (
        closing(MemoryPinner(torch.device("cuda"))) as pinner,
        closing(SlotArena.create(1, pinner.pin_memory)) as arena,
    ):
        slot = arena.acquire_slot()
        array = arena.read_arrays(slot, arena.write_arrays(slot, {"x": np.ones(8)}))["x"]
        assert torch.from_numpy(array).is_pinned()
        pinner.pin_memory(array.ctypes.data, SLOT_BYTES)  # fails: it is already registered
        assert torch.from_numpy(array).cuda().sum().item() == 8
    assert not torch.from_numpy(array).is_pinned()
