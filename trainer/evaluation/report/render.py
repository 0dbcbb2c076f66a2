"""Assembles the report's tables and plots, and renders the HTML template."""

import logging
from collections import Counter
from collections.abc import Sequence
from importlib import resources
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from genretag.shared.errors import GenretagError
from genretag.shared.manifest import ModelVersion
from genretag.shared.progress import ProgressCallback
from genretag.shared.result import Result
from genretag.shared.settings import Settings
from genretag.shared.song import Song
from genretag.trainer.data.splits import hash_song_artist
from genretag.trainer.evaluation.evaluator import (
    select_evaluable_songs,
    summarize_results,
)
from genretag.trainer.evaluation.prediction_arrays import Predictions
from genretag.trainer.evaluation.report import plots, tables
from genretag.trainer.evaluation.report.baselines import (
    compute_baseline_results,
    load_training_songs,
)
from genretag.trainer.evaluation.report.keywords import find_genre_keywords
from genretag.trainer.evaluation.report.language_table import format_language_table
from genretag.trainer.evaluation.report.predictions import ReportPredictions, collect_predictions
from genretag.trainer.training.record import read_training_record

log = logging.getLogger(__name__)

MAX_LANGUAGES = 15


def write_report(
    path: Path,
    settings: Settings,
    version: ModelVersion,
    songs: Sequence[Song],
    *,
    training: str | None,
    progress: ProgressCallback,
) -> dict[str, Any]:
    """Write the report to `path`, and return the document of `evaluate --json`.

    `training` is the source of the version's training songs, if it differs from the manifest's.
    """
    songs = select_evaluable_songs(version, songs)
    collected = collect_predictions(settings, version, songs, progress)
    summary = summarize_results(version, songs, collected.results)
    try:
        training_songs, baseline_error = load_training_songs(settings, version, training), None
    except GenretagError as error:
        training_songs, baseline_error = [], str(error)
        log.warning("The report has no baselines. %s", error)
    baselines = compute_baseline_results(settings, version, training_songs, songs, progress)

    genres = version.manifest.genres
    record = read_training_record(version.files)
    template = resources.files(__package__).joinpath("report.html").read_text("utf-8")
    html = jinja2.Template(template, autoescape=True, undefined=jinja2.StrictUndefined).render(
        version=version,
        summary=summary,
        artist_count=len(set(map(hash_song_artist, songs))),
        training_song_count=len(training_songs),
        baseline_error=baseline_error,
        language_table=format_language_table(record.languages) if record.languages else None,
        curves=[plots.plot_training_curve(name, curve) for name, curve in record.curves.items()],
        keywords=find_genre_keywords([*training_songs, *songs], genres),
        **_build_sections(version, songs, collected, baselines),
    )
    path.write_text(html, "utf-8")
    return summary


def _build_sections(
    version: ModelVersion,
    songs: Sequence[Song],
    collected: ReportPredictions,
    baselines: dict[str, list[Result]],
) -> dict[str, Any]:
    """Return the template variables for the metrics tables and the plots."""
    genres, results = version.manifest.genres, collected.results
    valid_indices = [index for index, result in enumerate(results) if result.status != "failed"]
    artists = np.array([hash_song_artist(song) for song in songs])

    def build_row(
        name: str, row_results: Sequence[Result] | dict[int, Result], indices: list[int]
    ) -> tables.MetricsRow:
        selected = Predictions.from_results([row_results[index] for index in indices], genres)
        return tables.build_overall_row(name, selected, artists[indices].tolist())

    languages = {index: results[index].language or "unknown" for index in valid_indices}
    all_predictions = Predictions.from_results(results, genres)
    predictions = all_predictions[np.array(valid_indices)]
    sampled = all_predictions[np.array(collected.sampled_indices, np.intp)]
    feature_plots = []
    if collected.features and sampled.targets.any():
        feature_plots = [
            plots.plot_tsne(collected.features, sampled, genres),
            plots.plot_feature_heat_map(collected.features, sampled, genres),
        ]
    return {
        "overall": build_row(version.name, results, valid_indices),
        "by_genre": tables.build_genre_rows(predictions, genres, artists[valid_indices].tolist()),
        "by_language": [
            build_row(code, results, [index for index in languages if languages[index] == code])
            for code, _ in Counter(languages.values()).most_common(MAX_LANGUAGES)
        ],
        "by_modality": [
            build_row(modality, row_results, list(row_results))
            for modality, row_results in collected.by_modality.items()
        ],
        "baselines": [build_row(name, baselines[name], valid_indices) for name in baselines],
        "confusion_matrix": plots.plot_confusion_matrix(predictions, genres),
        "precision_recall": plots.plot_precision_recall(predictions, genres),
        "calibration": plots.plot_calibration(predictions),
        "feature_plots": feature_plots,
        "false_positives": tables.find_false_positives(
            [songs[index] for index in valid_indices], predictions, genres
        ),
    }
