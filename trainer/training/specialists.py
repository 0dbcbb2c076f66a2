"""Compares a specialist for each language with the generalist (Silva et al.)."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from genretag.trainer.data.dataset import TrainingData
from genretag.trainer.data.features import Mask
from genretag.trainer.data.targets import MIN_SONGS_PER_GENRE
from genretag.trainer.evaluation.metrics import compute_ranking_metrics, find_measurable_genres
from genretag.trainer.training.head import FittedModel
from genretag.trainer.training.networks import TooFewSongsError
from genretag.trainer.training.record import LanguageMetrics

log = logging.getLogger(__name__)

MIN_SONGS_PER_SPECIALIST = 50
GENERALIST, ALL_LANGUAGES = "generalist", "all"

ModelFitter = Callable[[TrainingData], FittedModel]


class GeneralistRun(NamedTuple):
    """The split for one seed, and the generalist fitted to it."""

    data: TrainingData
    model: FittedModel


@dataclass
class SpecialistSelection:
    """The selected specialists by language, and every model's metrics on every language."""

    specialists: dict[str, FittedModel] = field(default_factory=dict)
    language_metrics: list[LanguageMetrics] = field(default_factory=list)


class _SeedMetrics(NamedTuple):
    song_count: int
    roc_auc: float
    pr_auc: float


def build_language_masks(languages: NDArray[np.str_]) -> dict[str, Mask]:
    """Return the song mask of each language with `MIN_SONGS_PER_SPECIALIST` songs, but not all."""
    masks = {
        language: languages == language
        for language, song_count in Counter(languages.tolist()).most_common()
        if MIN_SONGS_PER_SPECIALIST <= song_count < len(languages)
        and re.fullmatch("[a-z]{2,16}", language)
    }
    if not masks:
        log.warning(
            "Training only a generalist: a specialist requires %d songs in its language, and "
            "songs in another. Songs without lyrics need a `language` column.",
            MIN_SONGS_PER_SPECIALIST,
        )
    return masks


def select_specialists(
    runs: Iterable[GeneralistRun], language_masks: dict[str, Mask], fit_model: ModelFitter
) -> SpecialistSelection:
    """Fit specialists for each of `runs`, and select those that outperform the generalist.

    A specialist is selected if its PR-AUC on its language, averaged over `runs`, exceeds the
    generalist's. The returned models are those of the first run.
    """
    first_specialists: dict[str, FittedModel] = {}
    seed_metrics: defaultdict[tuple[str, str], list[_SeedMetrics]] = defaultdict(list)
    for run_index, (data, generalist) in enumerate(runs):
        specialists = _fit_specialists(data, language_masks, fit_model)
        if run_index == 0:
            first_specialists = specialists
        for model_name, model in ({GENERALIST: generalist} | specialists).items():
            for language, metrics in _evaluate_by_language(model, data, language_masks):
                seed_metrics[model_name, language].append(metrics)

    rows = {key: _summarize_seeds(*key, metrics) for key, metrics in seed_metrics.items()}
    selected = {
        language: model
        for language, model in first_specialists.items()
        if (language, language) in rows
        and rows[language, language].pr_auc > rows[GENERALIST, language].pr_auc
    }
    kept_models = {GENERALIST, *selected}
    return SpecialistSelection(
        selected, [replace(row, kept=row.model in kept_models) for row in rows.values()]
    )


def _fit_specialists(
    data: TrainingData, language_masks: dict[str, Mask], fit_model: ModelFitter
) -> dict[str, FittedModel]:
    """Fit a model to each language's songs, skipping languages with too few."""
    specialists = {}
    for language, language_mask in language_masks.items():
        try:
            if any(
                sum(features.is_available & language_mask) < 2 * MIN_SONGS_PER_GENRE
                for features in data.features.values()
            ):
                raise TooFewSongsError("Too few of its songs have each input.")
            specialists[language] = fit_model(replace(data, train_mask=language_mask))
        except TooFewSongsError as error:
            log.warning("Skipping the specialist for %s. %s", language, error)
    return specialists


def _evaluate_by_language(
    model: FittedModel, data: TrainingData, language_masks: dict[str, Mask]
) -> Iterator[tuple[str, _SeedMetrics]]:
    """Yield the held-out metrics of `model` on all songs and each language, where defined."""
    for language, language_mask in {ALL_LANGUAGES: data.train_mask, **language_masks}.items():
        mask = language_mask & model.held_out.scored_mask
        if len(find_measurable_genres(data.targets[mask])):
            metrics = compute_ranking_metrics(data.targets[mask], model.held_out.scores[mask])
            yield language, _SeedMetrics(int(mask.sum()), metrics["roc_auc"], metrics["pr_auc"])


def _summarize_seeds(model_name: str, language: str, seeds: list[_SeedMetrics]) -> LanguageMetrics:
    roc_aucs, pr_aucs = [seed.roc_auc for seed in seeds], [seed.pr_auc for seed in seeds]
    return LanguageMetrics(
        model=model_name,
        language=language,
        songs=seeds[0].song_count,
        roc_auc=round(float(np.mean(roc_aucs)), 4),
        roc_auc_deviation=_compute_deviation(roc_aucs),
        pr_auc=round(float(np.mean(pr_aucs)), 4),
        pr_auc_deviation=_compute_deviation(pr_aucs),
        kept=False,
    )


def _compute_deviation(values: list[float]) -> float | None:
    return round(float(np.std(values, ddof=1)), 4) if len(values) > 1 else None
