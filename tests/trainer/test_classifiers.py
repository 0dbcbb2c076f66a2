"""The probes' solvers and the metrics, on ordinary and degenerate inputs."""

import numpy as np
import pytest
import torch
from scipy.sparse import csr_array, hstack
from sklearn.linear_model import LogisticRegression

from genretag.shared.networks.probe import Probe
from genretag.trainer.data.splits import select_validation_fold
from genretag.trainer.evaluation import bootstrap
from genretag.trainer.evaluation.metrics import compute_pr_auc
from genretag.trainer.recipes.baselines import BASELINES
from genretag.trainer.recipes.default import Default
from genretag.trainer.training import classifiers
from genretag.trainer.training.probes import Shard

pytestmark = pytest.mark.filterwarnings("error")


def generate_dense_features(song_count):
    """Standardized and strongly correlated, like MFCC statistics."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(song_count, 4)) @ rng.normal(size=(4, 40))
    x += 0.3 * rng.normal(size=x.shape)
    return ((x - x.mean(axis=0)) / x.std(axis=0)).astype(np.float32)


def generate_sparse_features(song_count):
    """Non-negative unit-norm rows with a long tail of rare columns, like TF-IDF."""
    rng = np.random.default_rng(0)
    x = rng.poisson(20 / np.arange(1, 1001), size=(song_count, 1000))
    return csr_array((x / np.linalg.norm(x, axis=1, keepdims=True)).astype(np.float32))


def generate_targets(x, genre_count):
    """Noisy linear functions of `x`, with positive rates from 50% down to 5%."""
    rng = np.random.default_rng(1)
    scores = x @ rng.normal(size=(x.shape[1], genre_count))
    scores += 0.5 * scores.std(axis=0) * rng.normal(size=scores.shape)
    ranks = scores.argsort(axis=0).argsort(axis=0) / (len(scores) - 1)
    return ranks > np.linspace(0.5, 0.95, genre_count)


def fit_classifier(classifier, x, targets, *, group_ids=None, song_fraction=1):
    group_ids = np.arange(len(targets)) if group_ids is None else group_ids
    return classifier(x)(Shard(x, targets, group_ids, song_fraction))


def compute_logits(tensors, x):
    dense = x.toarray() if isinstance(x, csr_array) else x
    return Probe(tensors)(torch.from_numpy(dense)).numpy()


@pytest.mark.parametrize(
    ("generate_features", "inverse_regularization", "bias_feature"),
    [
        (generate_sparse_features, 5, 1),
        (generate_dense_features, 0.01, 10),
        (generate_dense_features, 1, 10),
    ],
)
def test_logistic_matches_scikit_learn(generate_features, inverse_regularization, bias_feature):
    x = generate_features(200)
    targets = generate_targets(x, 3)
    group_ids = np.maximum(np.arange(200), 39)  # one artist has 40 songs, which count as 10
    classifier = classifiers.build_logistic_regression(inverse_regularization)
    logits = compute_logits(
        fit_classifier(classifier, x, targets, group_ids=group_ids, song_fraction=0.5), x
    )

    # A penalized bias is equivalent to the weight of a constant feature.
    augmented = hstack([csr_array(x), csr_array(np.full((200, 1), float(bias_feature)))])
    for genre_targets, genre_logits in zip(targets.T, logits.T, strict=True):
        weights = np.where(group_ids == 39, 0.25, 1)
        for class_mask in (genre_targets, ~genre_targets):
            weights[class_mask] *= 100 / weights[class_mask].sum()
        reference = LogisticRegression(
            alpha=0.5 / inverse_regularization, fit_intercept=False, solver="newton-cg", tol=1e-8
        ).fit(augmented, genre_targets, weights)
        expected = reference.decision_function(augmented)
        assert np.linalg.norm(genre_logits - expected) < 0.02 * np.linalg.norm(expected)


@pytest.mark.parametrize("generate_features", [generate_sparse_features, generate_dense_features])
def test_logistic_is_deterministic(generate_features):
    x = generate_features(200)
    targets = generate_targets(x, 3)
    first, second = (
        fit_classifier(classifiers.build_logistic_regression(5), x, targets) for _ in range(2)
    )
    torch.testing.assert_close(first, second, rtol=0, atol=0)


def test_logistic_fits_each_genre_independently_of_its_batch():
    x = generate_sparse_features(100)
    targets = generate_targets(x, classifiers.GENRE_BATCH_SIZE + 4)
    targets[:, 1], targets[:, 2] = False, True
    batched = fit_classifier(classifiers.build_logistic_regression(5), x, targets)
    assert batched["bias"].isnan().nonzero().ravel().tolist() == [1, 2]
    assert not batched["weight"][:, 1:3].any()
    for index in (0, 3, targets.shape[1] - 1):
        single = fit_classifier(classifiers.build_logistic_regression(5), x, targets[:, [index]])
        torch.testing.assert_close(
            single["weight"][:, 0], batched["weight"][:, index], atol=0.02, rtol=0
        )


@pytest.mark.parametrize(
    "x",
    [np.ones((6, 3), np.float32), csr_array((6, 3), dtype=np.float32)],
    ids=["constant", "empty"],
)
def test_logistic_returns_zero_logits_for_uninformative_features(x):
    tensors = fit_classifier(classifiers.build_logistic_regression(5), x, np.arange(6)[:, None] < 2)
    np.testing.assert_allclose(compute_logits(tensors, x), 0, atol=1e-3)


CLASSIFIER_CASES = {
    name: (
        classifier,
        generate_sparse_features
        if name == "ngrams" or "tfidf" in name
        else generate_dense_features,
    )
    for name, classifier in (
        Default().build_classifiers()
        | {name: recipe.classifier for name, recipe in BASELINES.items()}
    ).items()
}


@pytest.mark.parametrize("name", CLASSIFIER_CASES)
@pytest.mark.parametrize("song_count", [4, 30, 300])
def test_classifier_converges_with_conflicting_duplicates(name, song_count):
    classifier, generate_features = CLASSIFIER_CASES[name]
    x = generate_features(song_count)
    targets = np.column_stack([generate_targets(x, 1), np.arange(song_count) < 2])
    indices = np.append(np.arange(song_count), 0)
    x, targets = x[indices], np.vstack([targets, ~targets[0]])
    logits = compute_logits(fit_classifier(classifier, x, targets), x)
    for genre_targets, genre_logits in zip(targets.T, logits.T, strict=True):
        assert genre_logits[genre_targets].mean() > genre_logits[~genre_targets].mean()


def test_undefined_metrics_are_nan():
    targets, scores = np.array([[True], [False]]), np.array([[0.9], [0.1]])
    weights = np.array([[1, 1], [0, 2]], np.float32)  # the second sample has no positive
    metrics = bootstrap.compute_auc_samples(targets, scores, weights)
    metrics |= bootstrap.compute_decision_samples(targets, scores > 0.5, weights)
    for samples in metrics.values():
        np.testing.assert_array_equal(bootstrap.average_over_genres(samples), [1, np.nan])
    assert np.isnan(compute_pr_auc(targets[:1], scores[:1]))


def test_fold_selection_ignores_a_genre_without_songs():
    folds = np.repeat(np.arange(5), 2)
    targets = np.zeros((10, 2), bool)
    targets[[0, 1, 2, 3, 6], 0] = True
    assert select_validation_fold(folds, targets) == 3


def test_row_space_solution_equals_the_direct_one(monkeypatch):
    x = generate_sparse_features(100)[[*range(100), 0, 0]]  # duplicates make `x @ x.T` singular
    targets, test_x = generate_targets(x, 40), generate_sparse_features(200)
    classifier = classifiers.build_logistic_regression(5)
    assert len(classifiers._build_operator(x, 40).multiply_transposed(torch.ones(102, 1))) == 102
    logits = compute_logits(fit_classifier(classifier, x, targets), test_x)
    monkeypatch.setattr(classifiers, "MAX_ROW_SPACE_SONGS", 0)
    expected = compute_logits(fit_classifier(classifier, x, targets), test_x)
    np.testing.assert_allclose(logits, expected, atol=0.03)
