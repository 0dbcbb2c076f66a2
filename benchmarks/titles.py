"""What titles would add to `default`, before and after context.

python -m benchmarks.titles TABLE...

A logistic regression over the titles' character n-grams is cross-validated by artist, and its
log-odds are added to the song's, with each of `WEIGHTS`.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.special import expit
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from benchmarks.common import print_row
from benchmarks.context import Experiment
from genretag.shared.postprocessing.context import compute_log_odds
from genretag.trainer.evaluation.metrics import compute_pr_auc

WEIGHTS = (0, 0.25, 0.5)


def compute_title_log_odds(experiment):
    titles = [song.title or "" for song in experiment.songs]
    vectorizer = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4), sublinear_tf=True)
    features, log_odds = vectorizer.fit_transform(titles), np.zeros(experiment.targets.shape)
    for fold in np.unique(experiment.folds):
        is_held_out = experiment.folds == fold
        for genre, targets in enumerate(experiment.targets.T):
            classifier = LogisticRegression(class_weight="balanced")
            classifier.fit(features[~is_held_out], targets[~is_held_out])
            log_odds[is_held_out, genre] = classifier.decision_function(features[is_held_out])
    return log_odds - log_odds.mean(axis=0)


def measure_titles(experiment):
    """Yield the PR-AUC of titles alone, and then that before and after context for each weight."""
    song_log_odds = compute_log_odds(experiment.raw_scores)
    title_log_odds = compute_title_log_odds(experiment)
    yield f"{compute_pr_auc(experiment.targets, title_log_odds):.3f}"
    for weight in WEIGHTS:
        scores = expit(song_log_odds + weight * title_log_odds)
        if experiment.manifest.decision.exclusive:
            scores /= scores.sum(axis=1, keepdims=True)
        experiment.raw_scores = scores
        adjusted = experiment.tag_songs(manifests=experiment.fit_manifests(None))[1].scores
        yield " / ".join(f"{compute_pr_auc(experiment.targets, x):.3f}" for x in (scores, adjusted))


def main(tables):
    print_row("Set", "Titles alone", *(f"Weight {weight}" for weight in WEIGHTS))
    for table in tables:
        print_row(Path(table).parent.name, *measure_titles(Experiment(table)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+")
    main(**vars(parser.parse_args()))
