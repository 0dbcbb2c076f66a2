"""Trains each recipe on each dataset's train.csv and evaluates it on test.csv.

python -m benchmarks.results DATA WORK

Completed results are cached in WORK.
"""

import numpy as np

from benchmarks.common import print_row
from benchmarks.reference import ReferenceClassifier
from benchmarks.result_cache import DATASETS, ResultCache
from genretag.shared.models import Registry
from genretag.trainer.data.targets import (
    build_label_matrix,
    get_top_label_indices,
    select_learnable_genres,
)
from genretag.trainer.evaluation.evaluator import evaluate_version
from genretag.trainer.evaluation.metrics import compute_genre_metrics, compute_ranking_metrics
from genretag.trainer.options import TrainingOptions
from genretag.trainer.recipes.baselines import BASELINES
from genretag.trainer.train import train_model

AUDIO_DATASETS, LYRICS_DATASETS = DATASETS[:3], (DATASETS[0], *DATASETS[3:])
SHORT_RUN_OPTIONS = {"tokens": 24, "epochs": 1}
# A label, the recipe, its options, and the datasets.
ROWS = [
    ("`default`", "default", {}, DATASETS),
    ("`accurate`", "accurate", {}, DATASETS),
    ("`bow-mlp`", "bow-mlp", {}, ("songs", "lyrics-th")),
    ("`bow-mlp`, the paper's weight", "bow-mlp", {"word_weight": "paper"}, ("songs", "lyrics-th")),
    ("`spectro-cnn`", "spectro-cnn", {}, ["songs"]),
    ("`combined`", "combined", {}, ["songs"]),
    ("`musicnn`, fine-tuned", "musicnn", {}, ["songs"]),
    ("`musicnn`, from scratch", "musicnn", {"start": "scratch"}, ["songs"]),
    ("`distilgpt2`", "distilgpt2", {}, ["songs", "lyrics-en"]),
    ("128 tokens, two epochs", "distilgpt2", {"tokens": 128, "epochs": 2}, ["lyrics-en"]),
    *(
        (
            f"24 tokens, `loss={loss}`",
            "distilgpt2",
            SHORT_RUN_OPTIONS | {"loss": loss},
            ["lyrics-en"],
        )
        for loss in ("larger", "smaller", "primary")
    ),
    *(
        (
            f"`{name}`",
            name,
            {},
            AUDIO_DATASETS if baseline.input_kind == "audio" else LYRICS_DATASETS,
        )
        for name, baseline in BASELINES.items()
    ),
]
PUBLISHED_RESULTS = {
    "`bow-mlp`, the paper's weight": "F1 0.79",
    "`spectro-cnn`": "F1 0.77",
    "`combined`": "F1 0.86",
    "`musicnn`, from scratch": "ROC-AUC 0.68, PR-AUC 0.43",
    "`distilgpt2`": "either-label 0.62",
    "24 tokens, `loss=primary`": "accuracy 0.43",
    "`mfcc-forest`": "F1 0.23",
    "`mfcc-logistic`": "F1 0.55",
    "`mfcc-svm`": "F1 0.14",
    "`mfcc-poly-svm`": "F1 0.55",
    "`tfidf-logistic`": "accuracy 0.41",
}


def evaluate_recipe(result_cache, dataset_name, recipe, options):
    # The bag-of-words paper classifies Lukthung against all other genres.
    genre = "Lukthung" if (dataset_name, recipe) == ("lyrics-th", "bow-mlp") else None
    training_options = TrainingOptions(recipe=recipe, options=options, genre=genre, context=False)
    settings = result_cache.settings
    registry = Registry(settings.models_url)
    bundle = train_model(settings, result_cache.load_split(dataset_name, "train"), training_options)
    version = registry.fetch_version(registry.publish_version(*bundle))
    return evaluate_version(settings, version, result_cache.load_split(dataset_name, "test"))


def evaluate_reference(result_cache, dataset_name):
    train_songs = result_cache.load_split(dataset_name, "train")
    test_songs = result_cache.load_split(dataset_name, "test")
    genres, songs = select_learnable_genres(train_songs), train_songs + test_songs
    targets = build_label_matrix([song.labels for song in songs], genres)
    train_indices, test_indices = np.split(np.arange(len(songs)), [len(train_songs)])
    logits = ReferenceClassifier(songs).compute_logits(targets, train_indices, test_indices)
    targets = targets[test_indices]
    columns = zip(genres, targets.T, logits.T, strict=True)
    by_genre = {
        genre: compute_genre_metrics(genre_targets, genre_logits, genre_logits > 0)
        for genre, genre_targets, genre_logits in columns
        if genre_targets.any()
    }
    labels = get_top_label_indices([song.labels for song in test_songs], genres)
    either_label_accuracy = float((labels == logits.argmax(axis=1)[:, None]).any(axis=1).mean())
    return compute_ranking_metrics(targets, logits) | {
        "either_label": either_label_accuracy,
        "genres": by_genre,
    }


def format_result(dataset_name, result):
    if not result:
        return ""
    if dataset_name == "lyrics-th":
        return f"{result['genres']['Lukthung']['f1']:.3f}"
    accuracy = result["either_label" if dataset_name == "lyrics-en" else "top1"]
    return f"{result['pr_auc']:.3f} / {accuracy:.3f}"


def main():
    result_cache = ResultCache(__doc__)
    print_row("Recipe", *(f"`{name}`" for name in DATASETS), "In its paper")
    results = {
        name: result_cache.get_or_compute(
            f"test {name} reference", evaluate_reference, result_cache, name
        )
        for name in DATASETS
    }
    print_row("Reference", *(format_result(*result) for result in results.items()), "")
    for label, recipe, options, datasets in ROWS:
        key = " ".join([recipe, *(f"{name}={value}" for name, value in options.items())])
        results = {
            name: result_cache.get_or_compute(
                f"test {name} {key}", evaluate_recipe, result_cache, name, recipe, options
            )
            for name in datasets
        }
        print_row(
            label,
            *(format_result(name, results.get(name)) for name in DATASETS),
            PUBLISHED_RESULTS.get(label, ""),
        )


if __name__ == "__main__":
    main()
