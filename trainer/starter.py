"""Fits the starter model's head: `python -m genretag.trainer.starter TABLE...`.

The tables use different label sets, some of them coarse. Each song therefore has a set of
acceptable starter genres, and the loss maximizes the total probability of that set.
"""

import sys
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from genretag.shared.encoders.musicnn import MusicnnEncoder
from genretag.shared.lyrics.normalization import normalize_lyrics
from genretag.shared.manifest import (
    CONTEXT_MODALITY,
    MODALITIES,
    ContextRule,
    DecisionRule,
    Manifest,
    serialize_manifest,
)
from genretag.shared.models.serialization import STARTER_DIRECTORY
from genretag.shared.networks.head import Calibration
from genretag.shared.networks.musicnn import Musicnn
from genretag.shared.networks.musicnn_weights import MSD_TAGS, load_pretrained_musicnn
from genretag.shared.postprocessing.context import Floats, Members, compute_log_odds
from genretag.shared.readers import read_source
from genretag.shared.settings import Settings
from genretag.shared.song import Song
from genretag.trainer.data.deduplication import compute_fingerprints
from genretag.trainer.data.extractors import build_embedding_extractor
from genretag.trainer.data.feature_cache import FeatureCache
from genretag.trainer.data.features import extract_features
from genretag.trainer.data.splits import FOLD_COUNT, assign_folds, group_songs
from genretag.trainer.evaluation.metrics import compute_top1
from genretag.trainer.training.calibration import minimize_loss
from genretag.trainer.training.context import fit_context_weights
from genretag.trainer.training.head import stack_calibrations
from genretag.trainer.training.thresholds import DEFAULT_FLOOR

# The musicnn tags that initialize each genre's weights. They were trained on far more songs.
GENRES = {
    "Blues": ["blues"],
    "Classical": [],
    "Country": ["country"],
    "Electronic": ["electronic", "electronica"],
    "Folk": ["folk"],
    "Hip Hop": ["Hip-Hop"],
    "Jazz": ["jazz"],
    "Latin": [],
    "Metal": ["metal", "heavy metal"],
    "Pop": ["pop"],
    "Punk": ["punk"],
    "Reggae": [],
    "Rock": ["rock", "classic rock", "alternative rock"],
    "Soul": ["soul", "rnb"],
}
COARSE_LABELS = {"Pop/Rock": {"Pop", "Rock", "Metal", "Punk"}, "R&B": {"Soul"}, "Rap": {"Hip Hop"}}
TAG_WEIGHT, WEIGHT_DECAY = 1.5, 0.1
THRESHOLD = 0.25


def build_acceptable_targets(songs: Sequence[Song], *, narrowest: bool = False) -> Tensor:
    """Return the (songs, genres) mask of acceptable starter genres for the songs of one table.

    With `narrowest`, as used in fitting, a specific label excludes the other genres of a coarse
    one.
    """
    coarse_labels = dict(COARSE_LABELS)
    if not any("Metal" in song.labels for song in songs):
        coarse_labels["Rock"] = {"Rock", "Metal", "Punk"}
    rows = []
    for song in songs:
        genres = {genre for label in song.labels for genre in coarse_labels.get(label, {label})} & {
            *GENRES
        }
        if (
            narrowest
            and "Pop/Rock" in song.labels
            and genres - COARSE_LABELS["Pop/Rock"] - {"Electronic"}
        ):
            genres -= COARSE_LABELS["Pop/Rock"]
        if narrowest and {"Metal", "Punk"} & {*song.labels}:
            genres -= {"Rock"}
        rows.append([genre in genres for genre in GENRES])
    return torch.tensor(rows)


@dataclass
class StarterDataset:
    """The songs that have audio and a starter genre. Each tensor has a row for each song."""

    songs: list[Song]
    embeddings: Tensor
    targets: Tensor
    table_indices: Tensor


def load_dataset(network: Musicnn, table_paths: Sequence[str]) -> StarterDataset:
    """Read the tables at `table_paths`, and compute their songs' embeddings with `network`."""
    sources = [list(read_source(table, on_error=print)) for table in table_paths]
    songs = [song for source in sources for song in source]
    targets = torch.cat([build_acceptable_targets(source, narrowest=True) for source in sources])
    settings = Settings.from_environment()
    encoder = MusicnnEncoder.from_network(network)
    extractors = {"musicnn": build_embedding_extractor(encoder, torch.device("cpu"))}
    with closing(FeatureCache(settings.cache_directory)) as cache:
        features = extract_features(settings, cache, songs, extractors).features["musicnn"]
        rows = np.flatnonzero(features.is_available & targets.any(dim=1).numpy())
        vectors = features.stack_rows(rows)
    table_indices = torch.tensor([index for index, source in enumerate(sources) for _ in source])
    return StarterDataset([songs[row] for row in rows], vectors, targets[rows], table_indices[rows])


def fit_softmax_head(
    network: Musicnn, embeddings: Tensor, targets: Tensor
) -> tuple[Tensor, Tensor]:
    """Return the weight and bias of a class-balanced softmax head over `embeddings`.

    The weight is regularized towards the output layer of `network`.
    """
    mean, deviation = embeddings.mean(0), embeddings.std(0) + 1e-4
    standardized = (embeddings - mean) / deviation
    tag_weights = network.output.weight.detach().cpu().T * deviation[:, None]
    tag_weights = tag_weights / (standardized @ tag_weights).std(0)
    prior = torch.stack(
        [
            tag_weights[:, [MSD_TAGS.index(tag) for tag in tags]].sum(1) / max(len(tags), 1)
            for tags in GENRES.values()
        ],
        1,
    )
    weight_delta = torch.zeros_like(prior, requires_grad=True)
    bias = torch.zeros(len(GENRES), requires_grad=True)

    def compute_loss() -> Tensor:
        penalty = WEIGHT_DECAY * weight_delta.square().sum() + 1e-3 * bias.square().sum()
        logits = standardized @ (TAG_WEIGHT * prior + weight_delta) + bias
        return _compute_balanced_loss(logits, targets) + penalty

    minimize_loss(compute_loss, [weight_delta, bias])
    weight = (TAG_WEIGHT * prior + weight_delta.detach()) / deviation[:, None]
    return weight, bias.detach() - mean @ weight


def _compute_balanced_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """Return the class-balanced negative log-probability of each song's acceptable genres."""
    soft_targets = targets / targets.sum(1, keepdim=True)
    weights = (soft_targets / soft_targets.sum(0).clamp(min=8)).sum(1)
    log_likelihood = logits.log_softmax(1).masked_fill(~targets, -1e9).logsumexp(1)
    return -(weights * log_likelihood).sum() / weights.sum()


def fit_starter_context(
    dataset: StarterDataset, held_out_scores: Floats, decision: DecisionRule
) -> ContextRule | None:
    """Fit context to the songs that have one acceptable genre. The prior is uniform."""
    targets = dataset.targets.numpy()
    members = Members(held_out_scores, np.ones(len(targets), bool), targets, targets.sum(1) == 1)
    prior = compute_log_odds(np.full(len(GENRES), 1 / len(GENRES))).round(4)
    weights = fit_context_weights(dataset.songs, members, prior, normalize=True)
    decision = replace(decision, thresholds={CONTEXT_MODALITY: decision.thresholds["audio"]})
    return ContextRule(weights, prior.tolist(), decision) if weights else None


def main(table_paths: Sequence[str]) -> None:
    """Fit the head, cross-validate its softmax temperature, and write the starter's files."""
    network = load_pretrained_musicnn()
    dataset = load_dataset(network, table_paths)
    embeddings, targets = dataset.embeddings, dataset.targets
    fingerprints = [
        compute_fingerprints(normalize_lyrics(song.lyrics or ""), song.audio)
        for song in dataset.songs
    ]
    groups = group_songs(dataset.songs, fingerprints, targets.numpy())
    folds = torch.from_numpy(assign_folds(groups.group_ids, targets.numpy()))
    held_out_logits = torch.zeros(targets.shape)
    for fold_mask in (folds == fold for fold in range(FOLD_COUNT)):
        weight, bias = fit_softmax_head(network, embeddings[~fold_mask], targets[~fold_mask])
        held_out_logits[fold_mask] = embeddings[fold_mask] @ weight + bias
    scale = torch.ones(1, requires_grad=True)
    minimize_loss(lambda: _compute_balanced_loss(held_out_logits * scale, targets), [scale])

    weight, bias = fit_softmax_head(network, embeddings, targets)
    zeros = torch.zeros(len(GENRES))
    calibration = Calibration(scale.detach().expand(1, len(GENRES)), zeros, torch.ones(1), zeros)
    tensors = stack_calibrations([calibration] * len(MODALITIES))
    top1 = compute_top1(targets.numpy(), held_out_logits.numpy())
    decision = DecisionRule({"audio": [THRESHOLD] * len(GENRES)}, DEFAULT_FLOOR, exclusive=False)
    held_out_scores = (held_out_logits * scale.detach()).softmax(1).double().numpy()
    manifest = Manifest(
        recipe="starter",
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        genres=list(GENRES),
        encoders={"musicnn": MusicnnEncoder.from_network(network).spec},
        decision=decision,
        context=fit_starter_context(dataset, held_out_scores, decision),
        scores={"top1": round(top1, 4)},
        data={"songs": len(embeddings)},
    )
    directory = STARTER_DIRECTORY
    (directory / "manifest.json").write_bytes(serialize_manifest(manifest) + b"\n")
    tensors |= {"musicnn.weight": weight.contiguous(), "musicnn.bias": bias}
    (directory / "head.safetensors").write_bytes(safetensors.torch.save(tensors))
    print(f"Fitted on {len(embeddings)} songs; top-1 on held-out artists is {top1:.3f}.")


if __name__ == "__main__":
    main(sys.argv[1:])
