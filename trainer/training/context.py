"""Fits the weights of context to held-out scores."""

from collections.abc import Sequence
from dataclasses import astuple, replace

import numpy as np
from scipy.optimize import minimize

from genretag.shared.artists import compute_group_key
from genretag.shared.manifest import CONTEXT_MODALITY, ContextRule, ContextWeights, DecisionRule
from genretag.shared.postprocessing.context import (
    Evidence,
    Floats,
    Indices,
    Mask,
    Members,
    adjust_scores,
    collect_evidence,
    compute_log_odds,
)
from genretag.shared.postprocessing.decisions import Sibling, index_artists_and_albums
from genretag.shared.song import Song
from genretag.trainer.training.head import HeldOutPredictions, predict_held_out
from genretag.trainer.training.thresholds import fit_decision_rule

# The fit starts from these weights, and stays near them if few songs have siblings.
INITIAL_WEIGHTS = ContextWeights(
    songs=1.3, labels=0.9, album=1.0, own=-0.75, siblings=1.5, bias=0, deviation=0.3, sharpness=0.1
)
POSITIVE_WEIGHT_COUNT = 3  # `songs`, `labels` and `album` are fitted as logarithms
PENALTY = 2.0
LABELLED_FRACTIONS = (0, 0.1, 0.5)
MAX_FITTED_CELLS = 15_000  # songs times genres, for each of `LABELLED_FRACTIONS`
MIN_FITTED_SONGS = 200


def fit_context_weights(
    songs: Sequence[Song], members: Members, prior: Floats, *, normalize: bool, seed: int = 0
) -> ContextWeights | None:
    """Minimize the log loss of held-out scores after context, with some of the labels visible.

    Return None if context raises the loss, as where genres are independent of artists.
    """
    generator, groups = np.random.default_rng(seed), _index_groups(songs)
    row_limit = max(MAX_FITTED_CELLS // len(prior), MIN_FITTED_SONGS)
    samples: list[tuple[Evidence, Mask]] = []
    for fraction in LABELLED_FRACTIONS:
        is_visible = members.labelled_mask & (generator.random(len(songs)) < fraction)
        evidence = collect_evidence(members._replace(labelled_mask=is_visible), *groups)
        is_usable = evidence.context_mask & members.scored_mask & members.labelled_mask
        rows = generator.permutation(np.flatnonzero(is_usable))[:row_limit]
        samples.append((evidence.select_rows(rows), members.labels[rows]))
    if not (song_count := sum(len(targets) for _, targets in samples)):
        return replace(INITIAL_WEIGHTS, normalize=normalize)
    initial = np.array(astuple(INITIAL_WEIGHTS)[:-1])

    def build_weights(deltas: Floats) -> ContextWeights:
        is_positive = np.arange(len(initial)) < POSITIVE_WEIGHT_COUNT
        values = np.where(is_positive, initial * np.exp(deltas), initial + deltas)
        return ContextWeights(*[*values.tolist(), normalize])

    def compute_loss(deltas: Floats) -> float:
        weights = build_weights(deltas)
        loss = sum(
            _sum_log_loss(compute_log_odds(adjust_scores(evidence, weights, prior)), targets)
            for evidence, targets in samples
        )
        return float(loss + PENALTY * (deltas**2).sum()) / song_count

    optimum = minimize(
        compute_loss,
        np.zeros(len(initial)),
        method="L-BFGS-B",
        bounds=[(-6, 6)] * len(initial),
        options={"maxiter": 30, "ftol": 1e-5},
    )
    raw_loss = sum(_sum_log_loss(evidence.log_odds, targets) for evidence, targets in samples)
    data_loss = optimum.fun * song_count - PENALTY * (optimum.x**2).sum()
    if data_loss >= raw_loss and song_count >= MIN_FITTED_SONGS:
        return None
    return build_weights(optimum.x.round(3))


def fit_context(
    songs: Sequence[Song],
    targets: Mask,
    held_out: HeldOutPredictions,
    decision: DecisionRule,
    *,
    precision: float | None,
    seed: int,
) -> tuple[ContextRule | None, HeldOutPredictions]:
    """Return the context rule, and `held_out` after it, with no label visible."""
    scored_mask = held_out.scored_mask
    members = Members(held_out.scores, scored_mask, targets, np.ones(len(songs), bool))
    prior = compute_log_odds(targets.mean(axis=0)).round(4)
    weights = fit_context_weights(songs, members, prior, normalize=decision.exclusive, seed=seed)
    if not (weights and scored_mask.any()):
        return None, held_out
    unlabelled = members._replace(labelled_mask=np.zeros(len(songs), bool))
    evidence = collect_evidence(unlabelled, *_index_groups(songs))
    has_context = evidence.context_mask & scored_mask
    scores = np.where(has_context[:, None], adjust_scores(evidence, weights, prior), members.scores)
    context_decision = fit_decision_rule(
        {CONTEXT_MODALITY: (targets[scored_mask], scores[scored_mask])},
        exclusive=decision.exclusive,
        precision=precision,
    )
    if precision:  # an artist's songs err together, so a low threshold can pass by chance
        thresholds = context_decision.thresholds[CONTEXT_MODALITY]
        thresholds[:] = (max(threshold, round(2 * precision - 1, 4)) for threshold in thresholds)
    context_decision = replace(context_decision, parents=decision.parents)
    adjusted = predict_held_out(
        {CONTEXT_MODALITY: (scored_mask, scores)}, context_decision, targets
    )
    for field_name, values in vars(held_out).items():
        getattr(adjusted, field_name)[~has_context] = values[~has_context]
    return ContextRule(weights, prior.tolist(), context_decision), adjusted


def _index_groups(songs: Sequence[Song]) -> tuple[Indices, Indices]:
    siblings = [Sibling(compute_group_key(song.artist), song.album, (), None) for song in songs]
    return index_artists_and_albums(siblings)


def _sum_log_loss(log_odds: Floats, targets: Mask) -> float:
    return float(np.logaddexp(0, np.where(targets, -log_odds, log_odds)).sum())
