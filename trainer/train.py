"""Trains a model version from labelled songs."""

import logging
from collections.abc import Iterable, Sequence
from contextlib import closing
from copy import deepcopy
from dataclasses import replace
from datetime import UTC, datetime
from itertools import chain

import numpy as np
import torch

from genretag.shared.devices import limit_thread_pools, select_device
from genretag.shared.errors import GenretagError
from genretag.shared.hashing import compute_sha256
from genretag.shared.manifest import Manifest, Specialist
from genretag.shared.models.serialization import bundle_version
from genretag.shared.networks.head import Head
from genretag.shared.part_names import PartName, ProbeName, format_head_name
from genretag.shared.progress import ProgressCallback, ignore_progress
from genretag.shared.review.held_out import HELD_OUT_FILE, serialize_held_out_scores
from genretag.shared.settings import Settings
from genretag.shared.song import Song
from genretag.trainer.data.dataset import Dataset, TrainingData, build_dataset
from genretag.trainer.data.feature_cache import FeatureCache
from genretag.trainer.data.features import Mask
from genretag.trainer.data.splits import (
    ARTISTS_FILE,
    assign_folds,
    hash_song_artist,
    select_validation_fold,
    serialize_artists,
)
from genretag.trainer.evaluation.metrics import compute_ranking_metrics, compute_tag_precision
from genretag.trainer.options import TrainingOptions
from genretag.trainer.recipes import Recipe, create_recipe
from genretag.trainer.training.context import fit_context
from genretag.trainer.training.head import FittedModel, HeldOutPredictions, fit_head
from genretag.trainer.training.record import TRAINING_FILE, TrainingRecord, serialize_record
from genretag.trainer.training.specialists import (
    GeneralistRun,
    SpecialistSelection,
    build_language_masks,
    select_specialists,
)

log = logging.getLogger(__name__)

MANIFEST_OPTIONS = (
    "genre",
    "precision",
    "by_language",
    "seed",
    "repeats",
    "trust_tags",
    "source_options",
)
MAX_CROSS_VALIDATED_SONGS = 20_000  # above this, one fold is enough for calibration


def train_model(
    settings: Settings,
    songs: Sequence[Song],
    options: TrainingOptions | None = None,
    progress: ProgressCallback = ignore_progress,
) -> tuple[Manifest, dict[str, bytes]]:
    """Train on `songs`, and return the manifest and files for `Registry.publish`.

    Raise `GenretagError` if there are too few usable songs, or no genre reaches
    `options.precision`.
    """
    options = options or TrainingOptions()
    limit_thread_pools()
    recipe, device = create_recipe(options.recipe, options.options), select_device(settings.device)

    def fit_model(data: TrainingData) -> FittedModel:
        parents = options.taxonomy.get_parent_indices(dataset.genres)
        return fit_head(recipe.fit(data, settings), data, options.precision, parents)

    def fit_generalist(seed: int) -> GeneralistRun:
        data = _split_dataset(dataset, recipe, seed, settings, device, progress)
        return GeneralistRun(data, fit_model(data))

    with closing(FeatureCache(settings.cache_directory)) as cache:
        genre = options.genre and options.taxonomy.resolve_labels((options.genre,))[0]
        dataset = build_dataset(
            settings, cache, songs, recipe, genre=genre, device=device, progress=progress
        )
        language_masks = build_language_masks(dataset.languages) if options.by_language else {}
        first_run, selection = fit_generalist(options.seed), SpecialistSelection()
        if language_masks:
            other_seeds = range(options.seed + 1, options.seed + options.repeats)
            runs = chain([first_run], map(fit_generalist, other_seeds))
            selection = select_specialists(runs, language_masks, fit_model)

    held_out = _route_predictions(first_run.model, selection, language_masks)
    held_out_file = serialize_held_out_scores(
        dataset.songs, held_out.scores, held_out.modality_indices
    )
    context = None
    if options.context:
        context, held_out = fit_context(
            dataset.songs,
            dataset.targets,
            held_out,
            first_run.model.decision,
            precision=options.precision,
            seed=options.seed,
        )
    if options.precision:
        _check_precision(held_out, dataset.genres, options.precision)
    manifest, files = _build_version(options, recipe, dataset, first_run.model, selection, held_out)
    files[HELD_OUT_FILE] = held_out_file
    return bundle_version(replace(manifest, context=context), {}, {}, **files)


def _split_dataset(
    dataset: Dataset,
    recipe: Recipe,
    seed: int,
    settings: Settings,
    device: torch.device,
    progress: ProgressCallback,
) -> TrainingData:
    """Assign the folds for `seed`, and select those that are validated."""
    folds = assign_folds(dataset.group_ids, dataset.targets, seed)
    if len(set(folds)) < 2:
        raise GenretagError("All songs are duplicates of one another. Label distinct songs.")
    validation_mask = train_mask = np.ones(len(dataset.songs), bool)
    if not recipe.cross_validates or len(dataset.songs) > MAX_CROSS_VALIDATED_SONGS:
        validation_mask = folds == select_validation_fold(folds, dataset.targets)
    return TrainingData(
        features=dataset.features,
        targets=dataset.targets,
        top_label_indices=dataset.top_label_indices,
        group_ids=dataset.group_ids,
        languages=dataset.languages,
        folds=folds,
        train_mask=train_mask,
        validation_mask=validation_mask,
        seed=seed,
        device=device,
        checkpoint_directory=settings.cache_directory / "checkpoints",
        progress=progress,
    )


def _route_predictions(
    generalist: FittedModel, selection: SpecialistSelection, language_masks: dict[str, Mask]
) -> HeldOutPredictions:
    """Return each song's held-out predictions from the model that serves its language."""
    routed = deepcopy(generalist.held_out)
    for language, specialist in selection.specialists.items():
        mask = language_masks[language]
        for field_name, values in vars(specialist.held_out).items():
            getattr(routed, field_name)[mask] = values[mask]
    return routed


def _check_precision(held_out: HeldOutPredictions, genres: list[str], precision: float) -> None:
    """Raise `GenretagError` if no genre reaches `precision`, and warn of each that does not."""
    if not held_out.predicted.any():
        raise GenretagError(
            f"No genre reaches a precision of {precision:.0%} on held-out artists. Lower "
            "--precision, or label more songs."
        )
    if unpredicted_genres := np.array(genres)[~held_out.predicted.any(axis=0)].tolist():
        log.warning(
            "These genres do not reach a precision of %.0f%%, so they are never predicted: %s.",
            100 * precision,
            ", ".join(unpredicted_genres),
        )


def _build_version(
    options: TrainingOptions,
    recipe: Recipe,
    dataset: Dataset,
    generalist: FittedModel,
    selection: SpecialistSelection,
    held_out: HeldOutPredictions,
) -> tuple[Manifest, dict[str, bytes]]:
    """Serialize the generalist and the specialists. An encoder that they share is stored once."""
    encoders, curves = dict(generalist.fit_result.encoders), dict(generalist.fit_result.curves)
    heads = {format_head_name(): generalist.head}
    specialists = {}
    for language, model in selection.specialists.items():
        fit_result = model.fit_result
        stored_names = {
            name: name if encoder is encoders.get(name) else str(PartName(name, language))
            for name, encoder in fit_result.encoders.items()
        }
        encoders |= {stored_names[name]: encoder for name, encoder in fit_result.encoders.items()}
        heads[format_head_name(language)] = _rename_probes(model.head, stored_names)
        curves |= {f"{name} ({language})": curve for name, curve in fit_result.curves.items()}
        specialists[language] = Specialist(list(stored_names.values()), model.decision)

    manifest = Manifest(
        recipe=options.recipe,
        options={name: getattr(options, name) for name in MANIFEST_OPTIONS} | recipe.model_dump(),
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        genres=dataset.genres,
        encoders={name: encoder.spec for name, encoder in encoders.items()},
        decision=generalist.decision,
        specialists=specialists,
        scores=_compute_validation_metrics(dataset.targets, held_out),
        data={
            "source": options.source,
            "songs": len(dataset.songs),
            "validated": int(held_out.scored_mask.sum()),
            "failed": dataset.failed_count,
            "artists": len({hash_song_artist(song) for song in dataset.songs}),
            "fingerprint": _hash_songs(dataset.songs),
        },
    )
    extra_files = {
        ARTISTS_FILE: serialize_artists(dataset.songs),
        TRAINING_FILE: serialize_record(TrainingRecord(curves, selection.language_metrics)),
    }
    return bundle_version(manifest, encoders, heads, **extra_files)


def _rename_probes(head: Head, stored_names: dict[str, str]) -> Head:
    """Return `head` with its probes named after the `stored_names` of their encoders."""

    def rename_key(key: str) -> str:
        probe, _, tensor_name = key.rpartition(".")
        if not probe:  # a calibration tensor
            return key
        encoders = tuple(stored_names[name] for name in ProbeName.parse_name(probe).encoders)
        return f"{ProbeName(encoders)}.{tensor_name}"

    return Head({rename_key(key): tensor for key, tensor in head.tensors.items()})


def _compute_validation_metrics(targets: Mask, held_out: HeldOutPredictions) -> dict[str, float]:
    if not (mask := held_out.scored_mask).any():
        return {}
    return compute_ranking_metrics(targets[mask], held_out.scores[mask]) | {
        "tag_precision": compute_tag_precision(targets[mask], held_out.predicted[mask]),
        "undecided": round(float(held_out.undecided_mask[mask].mean()), 4),
    }


def _hash_songs(songs: Iterable[Song]) -> str:
    """Return an order-independent hash of the songs' ids, labels, artists and inputs."""
    descriptions = (
        repr((song.id, song.labels, song.artist, song.audio and song.audio.key, song.lyrics))
        for song in songs
    )
    digests = sorted(compute_sha256(description.encode()) for description in descriptions)
    return compute_sha256("".join(digests).encode())
