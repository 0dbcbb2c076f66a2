"""Formats the comparison of the generalist with the specialists."""

from collections.abc import Iterable
from typing import NamedTuple

from genretag.trainer.training.record import LanguageMetrics


class LanguageRow(NamedTuple):
    """The cells of one table row."""

    model: str
    language: str
    song_count: int | str
    roc_auc: str
    pr_auc: str
    kept: str


HEADER = LanguageRow("model", "tested on", "songs", "ROC-AUC", "PR-AUC", "kept")


def format_language_table(language_metrics: Iterable[LanguageMetrics]) -> list[LanguageRow]:
    """Return `HEADER` and a row for each of `language_metrics`."""
    rows = (
        LanguageRow(
            model=metrics.model,
            language=metrics.language,
            song_count=metrics.songs,
            roc_auc=_format_metric(metrics.roc_auc, metrics.roc_auc_deviation),
            pr_auc=_format_metric(metrics.pr_auc, metrics.pr_auc_deviation),
            kept="yes" if metrics.kept else "no",
        )
        for metrics in language_metrics
    )
    return [HEADER, *rows]


def _format_metric(mean: float, deviation: float | None) -> str:
    return f"{mean:.3f}" + ("" if deviation is None else f" ± {deviation:.3f}")
