"""The starter's top-1 on each dataset's test.csv, and that of a head trained without it.

python -m benchmarks.starter SET...
"""

import sys
from pathlib import Path

import torch

from benchmarks.common import load_songs, print_row
from genretag.shared.networks.musicnn_weights import load_pretrained_musicnn
from genretag.trainer.starter import (
    GENRES,
    build_acceptable_targets,
    fit_softmax_head,
    load_dataset,
)
from genretag.worker import Tagger


def format_top1_accuracy(scores, targets):
    is_correct = targets[torch.arange(len(targets)), scores.argmax(1)][targets.any(1)]
    return f"{is_correct.float().mean():.3f} of {len(is_correct)}"


def main(dataset_directories):
    network = load_pretrained_musicnn()
    dataset = load_dataset(network, [f"{directory}/train.csv" for directory in dataset_directories])
    print_row(
        "Set", "As shipped", "Set left out", "Left out, on the genres that the other sets have"
    )
    for index, directory in enumerate(map(Path, dataset_directories)):
        songs = load_songs(directory / "test.csv")
        with Tagger("starter") as tagger:
            futures = [tagger.submit_song(song) for song in songs]
            scored_songs = [future.result() for future in futures]
        shipped_scores = torch.tensor([song.scores or [0.0] * len(GENRES) for song in scored_songs])
        embeddings = torch.stack(
            [torch.tensor(song.preprocessed.embeddings["musicnn"]).float() for song in scored_songs]
        )
        train_mask = dataset.table_indices != index
        weight, bias = fit_softmax_head(
            network, dataset.embeddings[train_mask], dataset.targets[train_mask]
        )
        targets = build_acceptable_targets(songs)
        trained_genres = dataset.targets[train_mask].any(0)
        logits = embeddings @ weight + bias
        print_row(
            directory.name,
            format_top1_accuracy(shipped_scores, targets),
            format_top1_accuracy(logits, targets),
            format_top1_accuracy(logits, targets & trained_genres),
        )


if __name__ == "__main__":
    main(sys.argv[1:])
