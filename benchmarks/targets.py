"""Five-fold, artist-grouped cross-validation on each train.csv, paired with the reference.

python -m benchmarks.targets DATA WORK

Each fold trains a complete version, including calibration and thresholds, on the other four.
"""

from contextlib import closing

import numpy as np
import torch
from sklearn.model_selection import GroupKFold

from benchmarks.common import print_row
from benchmarks.reference import ReferenceClassifier
from benchmarks.result_cache import DATASETS, ResultCache
from genretag.shared.inference.model import Model
from genretag.shared.inference.results import build_result
from genretag.shared.manifest import MODALITIES, ModelVersion
from genretag.shared.preprocessing_specs import PreprocessedSong
from genretag.trainer.data.extractors import decode_ngram_counts
from genretag.trainer.data.feature_cache import FeatureCache
from genretag.trainer.data.features import extract_features
from genretag.trainer.data.targets import build_label_matrix, select_learnable_genres
from genretag.trainer.evaluation.metrics import (
    compute_genre_metrics,
    compute_pr_auc,
    compute_tag_precision,
)
from genretag.trainer.evaluation.prediction_arrays import build_score_matrix
from genretag.trainer.options import TrainingOptions
from genretag.trainer.recipes import RECIPES
from genretag.trainer.train import train_model

CPU = torch.device("cpu")
CONFIGURATIONS = {
    "default": (TrainingOptions(context=False), DATASETS),
    "accurate": (
        TrainingOptions(recipe="accurate", context=False),
        ("songs", "allmusic", "lyrics-en"),
    ),
    "default at 90%": (TrainingOptions(precision=0.9, context=False), ("lyrics-th", "lyrics-pt")),
}


class CrossValidation:
    def __init__(self, songs):
        self.songs, self.genres = songs, select_learnable_genres(songs)
        self.targets = build_label_matrix([song.labels for song in songs], self.genres)
        artists = [song.artist for song in songs]
        self.folds = list(GroupKFold(5, shuffle=True, random_state=7).split(songs, groups=artists))

    def compute_metrics(self, scores, predicted):
        metrics = {
            "pr_auc": [
                compute_pr_auc(self.targets[test_indices], scores[test_indices])
                for _, test_indices in self.folds
            ],
            "tag_precision": compute_tag_precision(self.targets, predicted),
            "undecided": float(np.mean(~predicted.any(axis=1))),
        }
        if "Lukthung" in self.genres:
            genre_targets, genre_scores, genre_predictions = (
                matrix[:, self.genres.index("Lukthung")]
                for matrix in (self.targets, scores, predicted)
            )
            metrics["lukthung"] = compute_genre_metrics(
                genre_targets, genre_scores, genre_predictions
            )
        return metrics


def cross_validate_reference(result_cache, dataset_name):
    validation = CrossValidation(result_cache.load_split(dataset_name, "train"))
    reference, logits = ReferenceClassifier(validation.songs), np.zeros(validation.targets.shape)
    for train_indices, test_indices in validation.folds:
        logits[test_indices] = reference.compute_logits(
            validation.targets, train_indices, test_indices
        )
    return validation.compute_metrics(logits, logits > 0)


def cross_validate_recipe(result_cache, dataset_name, training_options):
    """Return metrics by modality. Held-out songs are scored from the feature cache."""
    songs, settings = result_cache.load_split(dataset_name, "train"), result_cache.settings
    validation, recipe = CrossValidation(songs), RECIPES[training_options.recipe]()
    extractors = recipe.build_audio_extractors(settings, CPU) if songs[0].audio else {}
    extractors |= recipe.build_lyrics_extractors(settings, CPU) if songs[0].lyrics else {}
    inputs = {extractor.spec.input for extractor in extractors.values()}
    results = {
        modality: {} for modality, input_kinds in MODALITIES.items() if set(input_kinds) <= inputs
    }
    with closing(FeatureCache(settings.cache_directory)) as cache:
        features = extract_features(settings, cache, songs, extractors).features
        for train_indices, test_indices in validation.folds:
            files = train_model(settings, [songs[i] for i in train_indices], training_options)
            model = Model(ModelVersion("fold", "", *files), CPU)
            for modality, results_by_index in results.items():
                scored = model.score_batch(
                    [
                        load_preprocessed_song(model, features, i, MODALITIES[modality])
                        for i in test_indices
                    ]
                )
                results_by_index |= {
                    i: build_result(songs[i], scored_song, model)
                    for i, scored_song in zip(test_indices, scored, strict=True)
                }
    metrics = {}
    for modality, results_by_index in results.items():
        ordered = [results_by_index[i] for i in range(len(songs))]
        predicted = build_label_matrix([result.predicted for result in ordered], validation.genres)
        metrics[modality] = validation.compute_metrics(
            build_score_matrix(ordered, validation.genres), predicted
        )
    return metrics


def load_preprocessed_song(model, features, song_index, input_kinds):
    result = PreprocessedSong()
    for name, feature in features.items():
        if feature.keys[song_index] and feature.extractor.spec.input in input_kinds:
            (array,) = feature.iter_arrays([song_index])
            if feature.extractor.encoder:
                result.embeddings[name] = array
            else:
                result.inputs[name] = model.encoders[name].vectorizer(decode_ngram_counts(array))
    return result


def main():
    result_cache = ResultCache(__doc__)
    print_row("Set", "Recipe", "PR-AUC", "Reference", "Gain", "Tag precision", "Undecided", "Also")
    for dataset_name in DATASETS:
        reference = result_cache.get_or_compute(
            f"cv {dataset_name} reference", cross_validate_reference, result_cache, dataset_name
        )
        for label, (training_options, datasets) in CONFIGURATIONS.items():
            result = dataset_name in datasets and result_cache.get_or_compute(
                f"cv {dataset_name} {label}",
                cross_validate_recipe,
                result_cache,
                dataset_name,
                training_options,
            )
            if not (result and reference):
                continue
            *single_modalities, (_, recipe_metrics) = result.items()
            gains = np.subtract(recipe_metrics["pr_auc"], reference["pr_auc"])
            notes = [
                f"{modality} alone {np.mean(metrics['pr_auc']):.3f}"
                for modality, metrics in single_modalities
            ]
            if lukthung_metrics := recipe_metrics.get("lukthung"):
                notes.append(
                    f"Lukthung F1 {lukthung_metrics['f1']:.3f} "
                    f"(reference {reference['lukthung']['f1']:.3f}), "
                    f"precision {lukthung_metrics['precision']:.3f}"
                )
            print_row(
                f"`{dataset_name}`",
                label,
                *(f"{np.mean(metrics['pr_auc']):.3f}" for metrics in (recipe_metrics, reference)),
                f"{gains.mean():+.3f} ± {gains.std(ddof=1) / len(gains) ** 0.5:.3f}",
                f"{recipe_metrics['tag_precision']:.1%}",
                f"{recipe_metrics['undecided']:.1%}",
                ", ".join(notes),
            )


if __name__ == "__main__":
    main()
