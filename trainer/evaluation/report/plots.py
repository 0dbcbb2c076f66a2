"""The report's plots, as inline SVG with text elements, so that the browser can render Thai."""

import functools
import io
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy.cluster.hierarchy import leaves_list, linkage
from sklearn.manifold import TSNE
from sklearn.metrics import precision_recall_curve

from genretag.trainer.evaluation.prediction_arrays import Predictions
from genretag.trainer.training.record import TrainingCurve

MAX_GENRES = 20
SONGS_PER_GENRE, FEATURES_PER_PROBE = 20, 40
COLORS = [matplotlib.colormaps["tab20"](i) for i in (*range(0, 20, 2), *range(1, 20, 2))]
STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "genretag",
    "text.parse_math": False,
    # Matplotlib only measures the text. Its Last Resort font supplies the metrics for scripts that
    # DejaVu Sans lacks, such as Thai; the browser draws those with its own sans-serif font.
    "font.family": ["sans-serif", "Last Resort High-Efficiency"],
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
}


def _render_as_svg[**P](build_figure: Callable[P, Figure]) -> Callable[P, Markup]:
    """Make `build_figure` return its figure as SVG markup in `STYLE`."""

    @functools.wraps(build_figure)
    def render_svg(*args: P.args, **kwargs: P.kwargs) -> Markup:
        buffer = io.StringIO()
        with matplotlib.rc_context(STYLE):
            metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
            build_figure(*args, **kwargs).savefig(buffer, format="svg", metadata=metadata)
        return Markup(buffer.getvalue()[buffer.getvalue().index("<svg") :])

    return render_svg


def _select_plotted_genres(predictions: Predictions) -> list[int]:
    """Return the sorted indices of the `MAX_GENRES` most frequent genres."""
    counts = predictions.targets.sum(axis=0)
    return sorted(
        int(index) for index in np.argsort(-counts, kind="stable")[:MAX_GENRES] if counts[index]
    )


def _build_class_masks(
    predictions: Predictions, genres: Sequence[str]
) -> dict[str, NDArray[np.bool_]]:
    """Return the song mask of each plotted genre, by primary label."""
    primary = predictions.top_label_indices[:, 0]
    class_masks = {genres[genre]: primary == genre for genre in _select_plotted_genres(predictions)}
    class_masks["(other)"] = ~np.any(list(class_masks.values()), axis=0)
    return {name: rows for name, rows in class_masks.items() if rows.any()}


def _create_axes(width: float, height: float) -> tuple[Figure, Axes]:
    figure = Figure((width, height))
    return figure, figure.add_subplot()


@_render_as_svg
def plot_confusion_matrix(predictions: Predictions, genres: Sequence[str]) -> Figure:
    """Plot labels against top predictions. A match with any label counts on the diagonal."""
    top_indices = np.where(predictions.predicted, predictions.scores, -1).argmax(axis=1)
    predicted_indices = np.where(predictions.predicted.any(axis=1), top_indices, -1)
    correct_mask = predictions.targets[np.arange(len(top_indices)), top_indices] & (
        predicted_indices >= 0
    )
    label_indices, genre_indices = (
        np.where(correct_mask, predicted_indices, predictions.top_label_indices[:, 0]),
        _select_plotted_genres(predictions),
    )
    row_masks, column_masks = (
        {genres[index]: indices == index for index in genre_indices}
        for indices in (label_indices, predicted_indices)
    )
    row_masks["(other)"] = ~np.isin(label_indices, genre_indices)
    column_masks["(other)"] = (
        ~np.isin(predicted_indices, genre_indices) & ~predictions.undecided_mask
    )
    column_masks["(undecided)"] = predictions.undecided_mask
    row_masks = {name: mask for name, mask in row_masks.items() if mask.any() or name in genres}
    column_masks = {
        name: mask for name, mask in column_masks.items() if mask.any() or name in row_masks
    }
    counts = np.array(
        [
            [(row_mask & column_mask).sum() for column_mask in column_masks.values()]
            for row_mask in row_masks.values()
        ]
    )
    row_fractions = counts / counts.sum(axis=1, keepdims=True).clip(min=1)

    figure, axes = _create_axes(2.2 + 0.42 * len(column_masks), 1.6 + 0.36 * len(row_masks))
    axes.pcolormesh(row_fractions, cmap="Blues", vmin=0, vmax=1)
    for (y, x), count in np.ndenumerate(counts):
        color = "white" if row_fractions[y, x] > 0.5 else "black"
        axes.text(x + 0.5, y + 0.5, str(count or ""), ha="center", va="center", color=color)
    axes.set_xticks(np.arange(len(column_masks)) + 0.5, list(column_masks), rotation=45, ha="right")
    axes.set_yticks(np.arange(len(row_masks)) + 0.5, list(row_masks))
    axes.set(xlabel="predicted", ylabel="label", ylim=(len(row_masks), 0))
    return figure


@_render_as_svg
def plot_precision_recall(predictions: Predictions, genres: Sequence[str]) -> Figure:
    """Plot each genre's precision-recall curve, with a marker at its operating point."""
    figure, axes = _create_axes(6.0, 4.0)
    for genre, color in zip(_select_plotted_genres(predictions), COLORS, strict=False):
        targets, scores = predictions.targets[:, genre], predictions.scores[:, genre]
        precision, recall, _ = precision_recall_curve(targets, scores, drop_intermediate=True)
        axes.plot(recall, precision, color=color, label=genres[genre], linewidth=1.1)
        metrics = predictions.compute_genre_metrics(genre)
        axes.plot(metrics["recall"], metrics["precision"], "o", color=color, clip_on=False)
    axes.set(xlabel="recall", ylabel="precision", xlim=(0, 1.01), ylim=(0, 1.02))
    figure.legend(loc="outside right upper")
    return figure


@_render_as_svg
def plot_calibration(predictions: Predictions) -> Figure:
    """Plot the reliability diagram of all scores, in ten bins."""
    scored_mask = predictions.scores.any(axis=1)
    scores, targets = (
        predictions.scores[scored_mask].ravel(),
        predictions.targets[scored_mask].ravel(),
    )
    bins = (10 * scores).astype(int).clip(max=9)
    counts = np.bincount(bins)
    mean_scores, positive_rates = (
        np.bincount(bins, values)[counts > 0] / counts[counts > 0] for values in (scores, targets)
    )
    figure, axes = _create_axes(4.2, 4.0)
    axes.plot([0, 1], [0, 1], ":", color="grey")
    axes.plot(mean_scores, positive_rates, "o-", color=COLORS[0], clip_on=False)
    for x, y, count in zip(mean_scores, positive_rates, counts[counts > 0], strict=True):
        axes.annotate(f"{count:,}", (x, y), (5, -11), textcoords="offset points", color="grey")
    axes.set(xlabel="mean score", ylabel="positive rate", xlim=(0, 1), ylim=(0, 1))
    return figure


@_render_as_svg
def plot_training_curve(name: str, curve: TrainingCurve) -> Figure:
    """Plot the losses and the validation metrics of the network `name` by epoch."""
    figure = Figure((7.2, 2.7))
    loss_axes, metric_axes = figure.subplots(1, 2)
    epochs = [point["epoch"] for point in curve]
    label_by_key = {
        "training_loss": "training",
        "loss": "validation",
        "pr_auc": "PR-AUC",
        "top1": "top-1",
    }
    for key in (key for key in label_by_key if key in curve[0]):
        axes = loss_axes if "loss" in key else metric_axes
        axes.plot(epochs, [point[key] for point in curve], ".-", label=label_by_key[key])
    for axes, title in ((loss_axes, "loss"), (metric_axes, "validation metrics")):
        axes.set(xlabel="epoch", title=f"{name}: {title}")
        axes.locator_params("x", integer=True)
        axes.legend()
    return figure


@_render_as_svg
def plot_tsne(
    features: Mapping[str, NDArray[np.float64]], predictions: Predictions, genres: Sequence[str]
) -> Figure:
    """Plot a t-SNE projection of `features`, in which each probe has equal total variance."""
    x = np.hstack([block / np.sqrt(block.shape[1]) for block in features.values()])
    points = TSNE(perplexity=min(30, len(x) / 4), max_iter=500, random_state=0).fit_transform(x)
    figure, axes = _create_axes(7.6, 5.2)
    class_masks = _build_class_masks(predictions, genres).items()
    for (name, rows), color in zip(class_masks, [*COLORS, "lightgrey"], strict=False):
        axes.scatter(
            points[rows, 0],
            points[rows, 1],
            s=max(14, 400 / len(x) ** 0.5),
            color=color,
            label=name,
            linewidths=0,
        )
    axes.set_axis_off()
    figure.legend(loc="outside right upper")
    return figure


@_render_as_svg
def plot_feature_heat_map(
    features: Mapping[str, NDArray[np.float64]], predictions: Predictions, genres: Sequence[str]
) -> Figure:
    """Plot the features with the highest between-genre variance, ordered by clustering."""
    class_masks = _build_class_masks(predictions, genres)
    sampled_rows = [np.flatnonzero(rows)[:SONGS_PER_GENRE] for rows in class_masks.values()]
    class_ends = np.cumsum([len(rows) for rows in sampled_rows])
    figure = Figure((9.6, 1.2 + 0.36 * max(len(sampled_rows), 6)))
    widths = [min(x.shape[1], FEATURES_PER_PROBE) for x in features.values()]
    (panels,) = figure.subplots(1, len(widths), sharey=True, squeeze=False, width_ratios=widths)
    for axes, (probe, x) in zip(panels, features.items(), strict=True):
        between_class_variance = sum(
            rows.sum() * x[rows].mean(axis=0) ** 2 for rows in class_masks.values()
        )
        selected_features = x[:, np.argsort(-between_class_variance)[:FEATURES_PER_PROBE]]
        order = (
            leaves_list(linkage(selected_features.T, "average"))
            if selected_features.shape[1] > 1
            else [0]
        )
        values = selected_features[np.concatenate(sampled_rows)][:, order]
        image = axes.imshow(values, "RdBu_r", aspect="auto", interpolation="nearest")
        image.set_clim(-2.5, 2.5)
        axes.hlines(class_ends[:-1] - 0.5, -0.5, len(order) - 0.5, "black", linewidth=0.5)
        axes.set(title=probe, xticks=[])
    panels[0].set_yticks(class_ends - np.diff(class_ends, prepend=0) / 2 - 0.5, list(class_masks))
    figure.colorbar(image, label="standard deviations", shrink=0.6)
    return figure
