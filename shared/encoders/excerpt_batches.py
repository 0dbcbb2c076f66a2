"""Batches the excerpts of several songs for a network, and averages its outputs by song."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from genretag.shared.devices import pad_row_count


def average_over_excerpts(
    embed: Callable[[Tensor], Tensor],
    songs: Sequence[NDArray[np.float32]],
    device: torch.device,
    batch_size: int,
) -> Tensor:
    """Return each song's mean vector. `embed` receives up to `batch_size` excerpts on `device`."""
    batches = [
        embed(_stack_excerpts(parts, device, batch_size))[: sum(map(len, parts))]
        for parts in _group_excerpts(songs, batch_size)
    ]
    # Consecutive songs with the same number of excerpts are averaged by one kernel.
    shapes = [(len(list(run)), excerpt_count) for excerpt_count, run in groupby(map(len, songs))]
    runs = torch.cat(batches).split([rows * columns for rows, columns in shapes])
    return torch.cat([x.unflatten(0, shape).mean(1) for x, shape in zip(runs, shapes, strict=True)])


def _group_excerpts(
    songs: Sequence[NDArray[np.float32]], batch_size: int
) -> Iterator[list[Tensor]]:
    """Yield groups of up to `batch_size` excerpts, splitting only songs that exceed that."""
    group: list[Tensor] = []
    row_count = 0
    for song in songs:
        for start in range(0, len(song), batch_size):
            part = torch.from_numpy(song[start : start + batch_size])
            if row_count + len(part) > batch_size:
                yield group
                group, row_count = [], 0
            group.append(part)
            row_count += len(part)
    yield group


def _stack_excerpts(parts: list[Tensor], device: torch.device, batch_size: int) -> Tensor:
    """Copy each part directly to `device`, with no intermediate buffer on the host."""
    if device.type == "cpu" and len(parts) == 1:
        return parts[0]
    row_counts = [len(part) for part in parts]
    padding = min(pad_row_count(sum(row_counts), device), batch_size) - sum(row_counts)
    batch = torch.empty(sum(row_counts) + padding, parts[0].shape[1], device=device)
    *targets, padding_rows = batch.split([*row_counts, padding])
    # One call, so that the GIL is released once and not for each song.
    torch._foreach_copy_(targets, parts, non_blocking=True)
    padding_rows.zero_()
    return batch
