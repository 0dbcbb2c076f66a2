"""The classifiers that fit a probe's tensors; see `probes.Classifier`."""

from collections.abc import Callable
from itertools import batched
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.ensemble import RandomForestRegressor
from sklearn.naive_bayes import MultinomialNB
from sklearn.svm import SVC, LinearSVC
from torch import Tensor

from genretag.shared.devices import multiply_matrices
from genretag.shared.networks.probe import compute_kernel
from genretag.trainer.data.features import Mask
from genretag.trainer.evaluation.metrics import find_measurable_genres
from genretag.trainer.training.probes import ADDITIVE_TENSORS, Classifier, FitFunction, Shard

MAX_ANCHORS = 1024
MAX_GROUP_WEIGHT = 10  # the maximum total sample weight of one artist's songs
GENRE_BATCH_SIZE = 16  # bounds the solver's (features, genres) matrices
# A sparse matrix is reduced to its row space if enough genres share the cost of doing so.
MAX_ROW_SPACE_SONGS, MAX_ROW_SPACE_SONGS_PER_GENRE = 4096, 30
GRAM_JITTER = 1e-5  # relative to the largest squared row norm; duplicate rows make it singular
DENSE_BIAS_PENALTY = 0.01  # relative to the penalty on the weights of standardized features
TOLERANCE = 1e-4  # on the optimality gap, relative to the objective
MAX_ITERATIONS, MAX_BACKTRACKS = 2000, 30
MAX_SVM_ITERATIONS = 100_000

Tensors = dict[str, Tensor]


def build_logistic_regression(inverse_regularization: float) -> Classifier:
    """Return class-balanced logistic regression with L2 penalty `1 / inverse_regularization`."""

    def fit_genres(x: Any, shard: Shard) -> tuple[Tensor, Tensor]:
        two_class_genres = find_measurable_genres(shard.targets)
        operator = _build_operator(x, len(two_class_genres))
        alpha = shard.song_fraction / inverse_regularization
        bias_alpha = alpha if issparse(x) else alpha * DENSE_BIAS_PENALTY
        song_weights = np.minimum(
            1, MAX_GROUP_WEIGHT / np.bincount(shard.group_ids)[shard.group_ids]
        )
        weight, bias = (
            torch.zeros(x.shape[1], shard.targets.shape[1]),
            _build_zero_bias(shard.targets),
        )
        for genres in map(np.array, batched(two_class_genres, GENRE_BATCH_SIZE)):
            targets = shard.targets[:, genres]
            class_totals = np.where(targets, song_weights @ targets, song_weights @ ~targets)
            sample_weights = song_weights[:, None] * len(targets) / (2 * class_totals)
            loss = _LogisticLoss(torch.from_numpy(targets), torch.from_numpy(sample_weights))
            solution, bias[genres] = _solve_logistic(operator, loss, alpha, bias_alpha)
            weight[:, genres] = operator.expand_weight(solution)
        return weight, bias

    return _build_linear_classifier(fit_genres)


def build_linear_svm() -> Classifier:
    """Return a class-balanced, one-vs-rest linear SVM."""

    def fit_genre(x: Any, genre_targets: Mask, shard: Shard) -> NDArray[Any]:
        # Dual coordinate descent is fast on unit-norm sparse rows, but converges too slowly on
        # standardized dense features, which need the primal Newton solver.
        svm = LinearSVC(
            class_weight="balanced", dual=issparse(x), max_iter=MAX_SVM_ITERATIONS, random_state=0
        ).fit(x, genre_targets)
        return np.append(svm.coef_[0], svm.intercept_)

    return _build_one_vs_rest_classifier(fit_genre)


def build_naive_bayes() -> Classifier:
    """Return one-vs-rest multinomial naive Bayes with a uniform class prior."""

    def fit_genre(x: Any, genre_targets: Mask, shard: Shard) -> NDArray[Any]:
        negative_log_probs, positive_log_probs = (
            MultinomialNB().fit(x, genre_targets).feature_log_prob_
        )
        return np.append(positive_log_probs - negative_log_probs, 0)

    return _build_one_vs_rest_classifier(fit_genre)


def build_rbf_ridge(*, gamma: float, penalty: float, normalize: bool) -> Classifier:
    """Return RBF kernel ridge regression, with outputs scaled to approximate logits.

    It uses a Nyström approximation over up to `MAX_ANCHORS` songs. `normalize` scales the
    standardized features to unit norm.
    """

    def build_fit_function(first_features: Any) -> FitFunction:
        kernel_tensors = _compute_scaling(first_features) | {"gamma": torch.tensor(gamma)}
        anchors = (
            torch.from_numpy(first_features[:MAX_ANCHORS]) - kernel_tensors["mean"]
        ) / kernel_tensors["deviation"]
        kernel_tensors["anchors"] = torch.nn.functional.normalize(anchors) if normalize else anchors
        kernel_tensors |= {"unit": torch.ones(1)} if normalize else {}
        eigenvalues, eigenvectors = torch.linalg.eigh(
            compute_kernel(torch.from_numpy(first_features[:MAX_ANCHORS]), kernel_tensors)
        )
        whitening = (eigenvectors * eigenvalues.rsqrt())[:, eigenvalues > 1e-3]

        def fit_shard(shard: Shard) -> Tensors:
            x, targets = (
                multiply_matrices(
                    compute_kernel(torch.from_numpy(shard.x), kernel_tensors), whitening
                ),
                torch.from_numpy(shard.targets),
            )
            positive_rate = targets.float().mean(dim=0)
            scaled_targets = (
                2.5
                * (targets.float() - positive_rate)
                / (positive_rate * (1 - positive_rate)).sqrt()
            ).nan_to_num()
            gram = multiply_matrices(x.T, x) + penalty * shard.song_fraction * torch.eye(x.shape[1])
            coefficients = whitening @ torch.linalg.solve(gram, x.T @ scaled_targets)
            return kernel_tensors | {
                "coefficients": coefficients,
                "bias": _build_zero_bias(shard.targets),
            }

        return fit_shard

    return build_fit_function


def average_classifiers(*classifiers: Classifier) -> Classifier:
    """Return the mean of a linear and a kernel classifier, whose only common tensor is `bias`."""

    def build_fit_function(first_features: Any) -> FitFunction:
        fit_functions = [classifier(first_features) for classifier in classifiers]

        def fit_shard(shard: Shard) -> Tensors:
            parts = [fit_function(shard) for fit_function in fit_functions]
            tensors = {name: tensor for part in parts for name, tensor in part.items()}
            tensors["bias"] = torch.stack([part["bias"] for part in parts]).sum(dim=0)
            return tensors | {name: tensors[name] / len(parts) for name in ADDITIVE_TENSORS}

        return fit_shard

    return build_fit_function


def build_polynomial_svm() -> Classifier:
    """Return a class-balanced, one-vs-rest SVM with a cubic kernel."""

    def fit_shard(shard: Shard) -> Tensors:
        kernel_tensors = _compute_scaling(shard.x) | {"degree": torch.tensor(3.0)}
        kernel_tensors["anchors"] = (
            torch.from_numpy(shard.x) - kernel_tensors["mean"]
        ) / kernel_tensors["deviation"]

        def fit_genre(genre_targets: Mask) -> NDArray[Any]:
            svm = SVC(kernel="poly", gamma="auto", class_weight="balanced")
            svm.fit(kernel_tensors["anchors"].numpy(), genre_targets)
            coefficients = np.bincount(svm.support_, svm.dual_coef_[0], len(genre_targets))
            return np.append(coefficients, svm.intercept_)

        coefficients, bias = _fit_each_genre(fit_genre, shard.targets, len(shard.x))
        return kernel_tensors | {"coefficients": coefficients, "bias": bias}

    return lambda _: fit_shard


def build_random_forest() -> Classifier:
    """Return one regression forest for all genres. On binary targets, MSE splits as Gini does."""

    def fit_shard(shard: Shard) -> Tensors:
        forest = RandomForestRegressor(max_features="sqrt", random_state=0, n_jobs=-1)
        forest.fit(shard.x, shard.targets if shard.targets.shape[1] > 1 else shard.targets.ravel())
        trees = [estimator.tree_ for estimator in forest.estimators_]
        roots = np.cumsum([0, *(tree.node_count for tree in trees)])[:-1]
        children = []
        for root, tree in zip(roots, trees, strict=True):
            pairs = np.stack([tree.children_left, tree.children_right], axis=1)
            children.append(root + np.where(pairs < 0, np.arange(len(pairs))[:, None], pairs))
        arrays = {
            "roots": roots.astype(np.int32),
            "children": np.concatenate(children).astype(np.int32),
            "feature": np.concatenate([tree.feature.clip(min=0) for tree in trees]).astype("i4"),
            "threshold": np.concatenate([tree.threshold for tree in trees]).astype(np.float32),
            "shares": np.concatenate([tree.value[:, :, 0] for tree in trees]).astype(np.float16),
        }
        tensors = {name: torch.from_numpy(array) for name, array in arrays.items()}
        return tensors | {"bias": _build_zero_bias(shard.targets)}

    return lambda _: fit_shard


def _build_one_vs_rest_classifier(
    fit_genre: Callable[[Any, Mask, Shard], NDArray[Any]],
) -> Classifier:
    """Build a linear classifier from `fit_genre`, which returns a genre's weights and then bias."""

    def fit_genres(x: Any, shard: Shard) -> tuple[Tensor, Tensor]:
        x = x.astype(np.float64)
        return _fit_each_genre(
            lambda genre_targets: fit_genre(x, genre_targets, shard), shard.targets, x.shape[1]
        )

    return _build_linear_classifier(fit_genres)


def _build_linear_classifier(
    fit_genres: Callable[[Any, Shard], tuple[Tensor, Tensor]],
) -> Classifier:
    """Build a classifier from `fit_genres`, which returns the weight and bias of all genres.

    Dense features are standardized for `fit_genres`, and the scaling is folded into its result.
    """

    def fit_shard(shard: Shard) -> Tensors:
        x, scaling = shard.x, None if issparse(shard.x) else _compute_scaling(shard.x)
        if scaling:
            x = (x - scaling["mean"].numpy()) / scaling["deviation"].numpy()
        weight, bias = fit_genres(x, shard)
        if scaling:
            weight = weight / scaling["deviation"][:, None]
            bias = bias - scaling["mean"] @ weight
        return {"weight": weight, "bias": bias}

    return lambda _: fit_shard


class _Operator(NamedTuple):
    """The float32 products of a (songs, features) matrix `x` with a dense matrix."""

    multiply: Callable[[Tensor], Tensor]
    multiply_transposed: Callable[[Tensor], Tensor]
    expand_weight: Callable[[Tensor], Tensor] = lambda weight: weight
    """Maps a weight matrix in the operator's coordinates to one over the features."""


def _build_operator(x: Any, genre_count: int) -> _Operator:
    if not issparse(x):
        dense = torch.from_numpy(x).float()
        return _Operator(dense.matmul, dense.T.matmul)
    operator = _Operator(_build_sparse_product(x.tocsr()), _build_sparse_product(x.T.tocsr()))
    max_song_count = min(MAX_ROW_SPACE_SONGS, MAX_ROW_SPACE_SONGS_PER_GENRE * genre_count)
    if genre_count > GENRE_BATCH_SIZE and x.shape[0] <= min(max_song_count, x.shape[1] // 4):
        return _reduce_to_row_space(x.tocsr(), operator)
    return operator


def _reduce_to_row_space(x: Any, operator: _Operator) -> _Operator:
    """Return an equivalent of `operator`, the products of `x`, with one coordinate per song.

    L2-regularized weights lie in the row space of `x`. The Cholesky factor of `x @ x.T` has the
    same inner products as `x`, so the solver's cost per genre no longer depends on the vocabulary.
    """
    gram = torch.cat(
        [
            operator.multiply(torch.from_numpy(x[start : start + GENRE_BATCH_SIZE].T.toarray("C")))
            for start in range(0, x.shape[0], GENRE_BATCH_SIZE)
        ],
        dim=1,
    ).double()
    gram.diagonal().add_(GRAM_JITTER * gram.max().clamp(min=1))
    factor = torch.linalg.cholesky(gram)
    single_factor = factor.float()

    def expand_weight(weight: Tensor) -> Tensor:
        coefficients = torch.linalg.solve_triangular(factor.T, weight.double(), upper=True)
        return operator.multiply_transposed(coefficients.float())

    return _Operator(single_factor.matmul, single_factor.T.matmul, expand_weight)


def _build_sparse_product(x: Any) -> Callable[[Tensor], Tensor]:
    """Return the product with the CSR matrix `x`. `embedding_bag` vectorizes it over the dense
    operand's columns, and sums each row in one thread, so the result is deterministic."""
    indices, offsets = torch.from_numpy(x.indices), torch.from_numpy(x.indptr[:-1])
    values = torch.from_numpy(x.data).float()
    return lambda dense: torch.nn.functional.embedding_bag(
        indices, dense.contiguous(), offsets, mode="sum", per_sample_weights=values
    )


class _LogisticLoss:
    """Weighted binary cross-entropy. `targets`, `sample_weights` and logits are (songs, genres)."""

    def __init__(self, targets: Tensor, sample_weights: Tensor) -> None:
        self.targets, self._weights = targets.double().contiguous(), sample_weights.contiguous()
        self._signs = 1 - 2 * self.targets

    def compute_value(self, logits: Tensor) -> Tensor:
        return (self._weights * torch.nn.functional.softplus(self._signs * logits)).sum(0)

    def compute_derivatives(self, logits: Tensor) -> tuple[Tensor, Tensor]:
        """Return the first and second derivatives with respect to each logit."""
        scores = logits.sigmoid()
        return self._weights * (scores - self.targets), self._weights * scores * (1 - scores)


def _solve_logistic(
    x: _Operator, loss: _LogisticLoss, alpha: float, bias_alpha: float
) -> tuple[Tensor, Tensor]:
    """Return the `weight` and `bias` that minimize, for each genre independently,

        loss(x @ weight + bias) + alpha / 2 * |weight|² + bias_alpha / 2 * bias²

    by nonlinear conjugate gradients (Polak-Ribière+). An iteration takes two products with `x`
    for all genres together, where scikit-learn's solvers take two for each genre. Each step also
    optimizes `bias`, which cancels the dominant eigenvalue of uncentered features.
    """
    logits = torch.zeros_like(loss.targets)
    residuals, curvatures = loss.compute_derivatives(logits)
    objective = loss.compute_value(logits)
    gradient = x.multiply_transposed(residuals.float())
    weight, bias, direction = torch.zeros_like(gradient), torch.zeros_like(objective), -gradient
    gradient_norm, weight_norm = _dot_columns(gradient, gradient), torch.zeros_like(objective)
    for _ in range(MAX_ITERATIONS):
        bias_gradient = residuals.sum(0) + bias_alpha * bias
        bias_curvature = curvatures.sum(0) + bias_alpha
        # By strong convexity, the first term bounds the distance from the minimum over `weight`.
        gap = gradient_norm / (2 * alpha) + bias_gradient.square() / (2 * bias_curvature)
        if not (active_mask := gap > TOLERANCE * objective).any():
            break

        # A Newton step in two variables: the distance along `direction`, and `bias`.
        logit_change = x.multiply(direction).double()
        overlap, length = _dot_columns(weight, direction), _dot_columns(direction, direction)
        slope = _dot_columns(residuals, logit_change) + alpha * overlap
        coupling = _dot_columns(curvatures, logit_change) / bias_curvature
        curvature = _dot_columns(curvatures, (logit_change - coupling).square())
        curvature += bias_alpha * coupling.square() + alpha * length
        step = torch.where(
            active_mask & (length > 0), (coupling * bias_gradient - slope) / curvature, 0
        )
        bias_step = torch.where(active_mask, -bias_gradient / bias_curvature - coupling * step, 0)
        for _ in range(MAX_BACKTRACKS):
            next_logits = logits + step * logit_change + bias_step
            next_norm = weight_norm + step * (2 * overlap + step * length)
            penalty = (alpha * next_norm + bias_alpha * (bias + bias_step).square()) / 2
            next_objective = loss.compute_value(next_logits) + penalty
            if not (overshot := next_objective > objective).any():
                break
            step, bias_step = (torch.where(overshot, size / 2, size) for size in (step, bias_step))
        else:
            break  # no step reduces the objective at floating-point precision
        logits, objective, weight_norm = next_logits, next_objective, next_norm
        weight.addcmul_(direction, step.float())
        bias += bias_step

        residuals, curvatures = loss.compute_derivatives(logits)
        previous_gradient, previous_norm = gradient, gradient_norm
        gradient = x.multiply_transposed(residuals.float()).add_(weight, alpha=alpha)
        gradient_norm = _dot_columns(gradient, gradient)
        beta = (gradient_norm - _dot_columns(gradient, previous_gradient)) / previous_norm
        direction.mul_(torch.where(previous_norm > 0, beta, 0).clamp(min=0).float()).sub_(gradient)
    return weight, bias.float()


def _dot_columns(left: Tensor, right: Tensor) -> Tensor:
    return (left * right).sum(0).double()


def _fit_each_genre(
    fit_genre: Callable[[Mask], NDArray[Any]], targets: Mask, width: int
) -> tuple[Tensor, Tensor]:
    """Return the (width, genres) weight and the bias, which is NaN for a single-class genre."""

    def fit_if_two_classes(genre_targets: Mask) -> NDArray[Any]:
        return (
            fit_genre(genre_targets)
            if 0 < genre_targets.sum() < len(genre_targets)
            else np.append(np.zeros(width), np.nan)
        )

    # Sequential, because liblinear's threads share one random generator, which breaks determinism.
    stacked = torch.from_numpy(
        np.stack([fit_if_two_classes(genre_targets) for genre_targets in targets.T], axis=1)
    )
    return stacked[:-1].float(), stacked[-1].float()


def _compute_scaling(x: NDArray[np.float32]) -> Tensors:
    """Return the `mean` and `deviation` that standardize the columns of `x`."""
    return {"mean": torch.from_numpy(x.mean(0)), "deviation": torch.from_numpy(x.std(0) + 1e-4)}


def _build_zero_bias(targets: Mask) -> Tensor:
    """Return a bias of 0 for each genre with both classes in `targets`, and NaN for the others."""
    return torch.from_numpy(np.where(targets.any(0) & ~targets.all(0), 0, np.nan)).float()
