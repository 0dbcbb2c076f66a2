"""The accuracy of context and of the review queues, paired with the same model without context.

python -m benchmarks.context TABLE...

The raw scores are `default`'s, cross-validated in five folds of artists. The weights and thresholds
of context are fitted on four fifths of the artists, and applied to the other fifth.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import safetensors.numpy

from benchmarks.common import load_songs, print_row
from genretag.shared.manifest import MODALITIES
from genretag.shared.postprocessing.context import index_groups
from genretag.shared.postprocessing.decisions import Sibling, apply_context
from genretag.shared.postprocessing.review_priority import compute_review_priorities
from genretag.shared.result import Result
from genretag.shared.review.held_out import HELD_OUT_FILE, hash_song
from genretag.shared.review.queues import compute_contradiction
from genretag.shared.settings import Settings
from genretag.trainer.data.splits import FOLD_COUNT, assign_folds, hash_song_artist
from genretag.trainer.data.targets import build_label_matrix
from genretag.trainer.evaluation.metrics import compute_pr_auc, find_top1_hits
from genretag.trainer.evaluation.prediction_arrays import Predictions
from genretag.trainer.options import TrainingOptions
from genretag.trainer.train import train_model
from genretag.trainer.training.context import fit_context
from genretag.trainer.training.head import predict_held_out
from genretag.trainer.training.thresholds import fit_decision_rule

REPEAT_COUNT = 5
BUDGET = 0.05
QUEUE_ROUNDS = 5


class Experiment:
    """One table's held-out scores, and a manifest with context for each fold."""

    def __init__(self, table):
        songs = [song for song in load_songs(table) if song.labels]
        self.manifest, files = train_model(Settings(), songs, TrainingOptions(context=False))
        tensors = safetensors.numpy.load(files[HELD_OUT_FILE])
        songs_by_hash = {hash_song(song): song for song in songs}
        self.songs = [songs_by_hash[key] for key in tensors["songs"].tolist()]
        self.raw_scores, self.genres = tensors["scores"] / 1e4, self.manifest.genres
        self.labels = [song.labels for song in self.songs]
        self.targets = build_label_matrix(self.labels, self.genres)
        artists = index_groups(map(hash_song_artist, self.songs))
        self.folds = assign_folds(artists, self.targets, seed=1)
        self.manifests = self.fit_manifests(None)

    def fit_manifests(self, precision):
        manifests = []
        for fold in range(FOLD_COUNT):
            rows = np.flatnonzero(self.folds != fold)
            targets, scores = self.targets[rows], self.raw_scores[rows]
            decision = fit_decision_rule(
                {"both": (targets, scores)},
                exclusive=self.manifest.decision.exclusive,
                precision=precision,
            )
            held_out = predict_held_out({"both": (rows >= 0, scores)}, decision, targets)
            songs = [self.songs[row] for row in rows]
            context, _ = fit_context(
                songs, targets, held_out, decision, precision=precision, seed=0
            )
            manifests.append(replace(self.manifest, decision=decision, context=context))
        return manifests

    def tag_songs(self, labels=None, manifests=None):
        """Return the results, their predictions and their priorities, with `labels` visible."""
        results = [
            Result(song.id, "pending", labels=song.labels, used=MODALITIES["both"], raw_scores=raw)
            for song, row in zip(self.songs, self.raw_scores.tolist(), strict=True)
            if (raw := dict(zip(self.genres, row, strict=True)))
        ]
        priorities = np.zeros(len(results))
        for fold, manifest in enumerate(manifests or self.manifests):
            rows = np.flatnonzero(self.folds == fold)
            siblings = [
                Sibling.from_song(self.songs[row], results[row])._replace(
                    labels=labels[row] if labels else ()
                )
                for row in rows
            ]
            applied = apply_context(siblings, manifest)
            priorities[rows] = compute_review_priorities(siblings, applied)
        return results, Predictions.from_results(results, self.genres), priorities

    def select_labels(self, mask):
        return [labels if mask[row] else () for row, labels in enumerate(self.labels)]


def measure_labelled_tenth(experiment, generator):
    mask = generator.random(len(experiment.songs)) < 0.1
    predictions = experiment.tag_songs(experiment.select_labels(mask))[1][~mask]
    return compute_pr_auc(predictions.targets, predictions.scores)


def measure_queue(experiment):
    """Return the error rates after labelling the least confident songs, and the queue's."""
    song_count, raw_scores = len(experiment.songs), experiment.raw_scores
    budget = round(BUDGET * song_count)
    is_wrong = ~find_top1_hits(experiment.targets, raw_scores)
    is_wrong[np.argsort(raw_scores.max(axis=1))[:budget]] = False
    mask = np.zeros(song_count, bool)
    for page in np.array_split(np.arange(budget), QUEUE_ROUNDS):
        priorities = experiment.tag_songs(experiment.select_labels(mask))[2]
        mask[np.argsort(-priorities)[: len(page)]] = True
    scores = experiment.tag_songs(experiment.select_labels(mask))[1].scores
    return is_wrong.mean(), (~find_top1_hits(experiment.targets, scores) & ~mask).mean()


def measure_planted_labels(experiment, generator):
    """Return the share of wrong labels at the top of `mislabeled`. The model has not seen them."""
    labels, count = [*experiment.labels], round(BUDGET * len(experiment.songs))
    planted_rows = generator.choice(len(labels), count, replace=False)
    for row in planted_rows:
        labels[row] = (
            str(generator.choice(np.array(experiment.genres)[~experiment.targets[row]])),
        )
    pairs = zip(experiment.tag_songs(labels)[0], labels, strict=True)
    contradictions = [compute_contradiction(replace(result, labels=x)) for result, x in pairs]
    return np.isin(planted_rows, np.argsort(contradictions)[-count:]).mean()


def main(tables):
    print_row(
        *("Set", "PR-AUC alone", "With context", "A tenth labelled", "F1 by genre"),
        *("Errors: least confident", "Queue", "Planted labels found", "Precision at 90%"),
    )
    for table in tables:
        experiment, generator = Experiment(table), np.random.default_rng(0)
        predictions = experiment.tag_songs()[1]
        precise = experiment.tag_songs(manifests=experiment.fit_manifests(0.9))[1]
        repeats = range(REPEAT_COUNT)
        f1_by_genre = {
            genre: predictions.compute_genre_metrics(index)["f1"]
            for index, genre in enumerate(experiment.genres)
        }
        print_row(
            Path(table).parent.name,
            f"{compute_pr_auc(experiment.targets, experiment.raw_scores):.3f}",
            f"{compute_pr_auc(experiment.targets, predictions.scores):.3f}",
            f"{np.mean([measure_labelled_tenth(experiment, generator) for _ in repeats]):.3f}",
            f1_by_genre if len(f1_by_genre) <= 3 else "",
            *(f"{rate:.1%}" for rate in measure_queue(experiment)),
            f"{np.mean([measure_planted_labels(experiment, generator) for _ in repeats]):.0%}",
            f"{precise.compute_metrics()['tag_precision']:.1%} of {precise.predicted.sum()} tags",
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+")
    main(**vars(parser.parse_args()))
