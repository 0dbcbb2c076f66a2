"""Trains the baseline recipes on a version's training songs, for comparison with it."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from genretag.shared.catalog import Catalog
from genretag.shared.errors import GenretagError
from genretag.shared.manifest import ModelVersion
from genretag.shared.progress import ProgressCallback
from genretag.shared.readers.options import SourceOptions
from genretag.shared.result import Result
from genretag.shared.settings import Settings
from genretag.shared.song import Song
from genretag.trainer.data.loading import load_labelled_songs
from genretag.trainer.data.splits import hash_song_artist, read_training_artists
from genretag.trainer.evaluation.evaluator import tag_songs
from genretag.trainer.options import TrainingOptions
from genretag.trainer.recipes.baselines import BASELINES
from genretag.trainer.train import train_model


def load_training_songs(
    settings: Settings, version: ModelVersion, source: str | None
) -> list[Song]:
    """Load the labelled songs of the training artists of `version`.

    `source` defaults to the one in the manifest. Raise `GenretagError` if there are no such songs.
    """
    if not (training_artists := read_training_artists(version)):
        raise GenretagError(f"{version.name} was not trained on your songs.")
    source = source or version.manifest.data["source"]
    hint = "Specify its training songs with --training SOURCE."
    try:
        with Catalog(settings.catalog_url) as catalog:
            trust_tags = version.manifest.options["trust_tags"]
            options = SourceOptions(**version.manifest.options.get("source_options", {}))
            labelled_songs = load_labelled_songs(
                source, catalog, lambda _: None, trust_tags=trust_tags, options=options
            )
    except GenretagError as error:
        raise GenretagError(f"{error} {hint}") from None
    if not (
        songs := [song for song in labelled_songs if hash_song_artist(song) in training_artists]
    ):
        raise GenretagError(f"{source or 'The catalog'} has none of its artists. {hint}")
    return songs


def compute_baseline_results(
    settings: Settings,
    version: ModelVersion,
    training_songs: Sequence[Song],
    songs: Sequence[Song],
    progress: ProgressCallback,
) -> dict[str, list[Result]]:
    """Return the results for `songs` of each baseline that `training_songs` can train, by name."""
    results, songs = {}, [replace(song) for song in songs]
    for name, baseline in BASELINES.items():
        splits = (training_songs, songs)
        if not all(any(getattr(song, baseline.input_kind) for song in split) for split in splits):
            continue
        version_options = version.manifest.options
        options = TrainingOptions(
            recipe=name,
            genre=version_options["genre"] and version.manifest.genres[0],
            seed=version_options["seed"],
        )
        with _suppress_training_warnings():
            try:
                baseline_version = ModelVersion(
                    name, "", *train_model(settings, training_songs, options, progress)
                )
            except GenretagError:
                continue
        results[name] = tag_songs(
            settings, baseline_version, songs, progress, store_embeddings=True
        )
    return results


@contextmanager
def _suppress_training_warnings() -> Iterator[None]:
    """Suppress the warnings about the training songs, which every baseline would repeat."""
    logger = logging.getLogger("genretag.trainer")
    previous_level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(previous_level)
