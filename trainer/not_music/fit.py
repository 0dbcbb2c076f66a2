"""Fits the head: `python -m genretag.trainer.not_music.fit DEBIAN_ROOT CACHE_DIRECTORY TABLE...`.

The tables hold real songs. Delete `CACHE_DIRECTORY` after changing a source.
"""

import sys
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
import safetensors.numpy
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import nn

from genretag.shared.inference.music_detection import HEAD_PATH, NotMusicHead
from genretag.trainer.not_music.embedding import ClipEmbedder, ClipEmbeddings
from genretag.trainer.not_music.sources import iterate_training_sources

HIDDEN_UNITS = 64
STEP_COUNT, BATCH_SIZE = 1500, 256
VIEWS_PER_CLIP = 8
MAX_NON_MUSIC_SHARE = 0.4
"""A track is music if up to this share of its excerpts is not, as with a spoken introduction."""
THRESHOLD_LOGIT = 1.5
"""Above 0, because rejecting a song costs more than tagging speech."""


def _sample_views(rng: Generator, clips: Sequence[ClipEmbeddings]) -> NDArray[np.float32]:
    """Return `VIEWS_PER_CLIP` means of random subsets of each clip's excerpts."""
    return np.stack(
        [
            rng.permutation(clip)[: rng.integers(1, len(clip) + 1)].mean(0)
            for clip in clips
            for _ in range(VIEWS_PER_CLIP)
        ]
    )


def _mix_rows(
    rng: Generator, rows: NDArray[np.float32], others: NDArray[np.float32], max_share: float
) -> NDArray[np.float32]:
    """Mix half of `rows` with random `others`, which equals concatenating their audio."""
    shares = rng.uniform(-max_share, max_share, (len(rows), 1)).clip(min=0).astype(np.float32)
    return np.asarray((1 - shares) * rows + shares * rng.choice(others, len(rows)))


def fit_head(music: Sequence[ClipEmbeddings], non_music: Sequence[ClipEmbeddings]) -> NotMusicHead:
    """Return a head that separates the clips of `non_music` from those of `music`."""
    rng = np.random.default_rng(0)
    torch.manual_seed(0)
    music_rows, non_music_rows = _sample_views(rng, music), _sample_views(rng, non_music)
    all_rows = np.concatenate([music_rows, non_music_rows])
    mean, deviation = all_rows.mean(0), all_rows.std(0) + 0.05
    hidden, output = nn.Linear(len(mean), HIDDEN_UNITS), nn.Linear(HIDDEN_UNITS, 1)
    network = nn.Sequential(nn.Dropout(0.1), hidden, nn.ReLU(), nn.Dropout(0.2), output)
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.3)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 1e-2, total_steps=STEP_COUNT)
    targets = torch.tensor([0.0, 1.0]).repeat_interleave(BATCH_SIZE)
    for _ in range(STEP_COUNT):
        batches = [
            _mix_rows(rng, rng.choice(rows, BATCH_SIZE), non_music_rows, MAX_NON_MUSIC_SHARE)
            for rows in (music_rows, non_music_rows)
        ]
        logits = network(torch.from_numpy((np.concatenate(batches) - mean) / deviation))[:, 0]
        optimizer.zero_grad()
        torch.autograd.backward(nn.functional.binary_cross_entropy_with_logits(logits, targets))
        optimizer.step()
        schedule.step()
    hidden_weight = np.ascontiguousarray(hidden.weight.numpy(force=True).T / deviation[:, None])
    return NotMusicHead(
        hidden_weight,
        hidden.bias.numpy(force=True) - mean @ hidden_weight,
        output.weight.numpy(force=True)[0],
        output.bias.numpy(force=True) - np.float32(THRESHOLD_LOGIT),
    )


def fit_on_sources(
    embedder: ClipEmbedder, debian_root: Path, table_paths: Sequence[Path]
) -> NotMusicHead:
    """Embed the training clips, with the songs of `table_paths`, and return a head for them."""
    music: list[ClipEmbeddings] = []
    non_music: list[ClipEmbeddings] = []
    for source in iterate_training_sources(debian_root, table_paths):
        (music if source.is_music else non_music).extend(embedder.embed_source(source))
    return fit_head(music, non_music)


def main(debian_root: Path, cache_directory: Path, *table_paths: Path) -> None:
    """Fit the head, and write it to the package's data."""
    head = fit_on_sources(ClipEmbedder(cache_directory), debian_root, table_paths)
    HEAD_PATH.write_bytes(safetensors.numpy.save(asdict(head)))
    print(f"Wrote {HEAD_PATH}.")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
