"""Tags the songs once, and collects the results and the probe inputs that the report shows."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import coo_array, vstack
from sklearn.decomposition import TruncatedSVD
from torch import Tensor

from genretag.shared.inference.model import Model, ScoredSong
from genretag.shared.inference.results import build_result
from genretag.shared.inference.tagger import Tagger
from genretag.shared.manifest import MODALITIES, ModelVersion
from genretag.shared.part_names import ProbeName
from genretag.shared.preprocessing_specs import PreprocessedSong
from genretag.shared.progress import ProgressCallback
from genretag.shared.result import Result
from genretag.shared.settings import Settings
from genretag.shared.song import Song
from genretag.trainer.evaluation.evaluator import apply_unlabelled_context

MAX_SAMPLED_SONGS, MAX_SVD_COMPONENTS, SCORING_BATCH_SIZE = 1000, 40, 256


@dataclass
class ReportPredictions:
    """The results of the evaluated songs, with the extra outputs that the report needs."""

    results: list[Result] = field(default_factory=list)
    by_modality: dict[str, dict[int, Result]] = field(default_factory=lambda: defaultdict(dict))
    """Each modality's results for the songs that have both inputs, by song index."""
    sampled_indices: list[int] = field(default_factory=list)
    """The indices of a random sample of the scored songs."""
    features: dict[str, NDArray[np.float64]] = field(default_factory=dict)
    """Each probe's standardized input vectors for that sample; zeros where a song has none."""


@torch.inference_mode()
def collect_predictions(
    settings: Settings, version: ModelVersion, songs: Sequence[Song], progress: ProgressCallback
) -> ReportPredictions:
    """Tag `songs` with `version`, and rescore those with both inputs in every modality."""
    predictions = ReportPredictions()
    sample = set(np.random.default_rng(0).permutation(len(songs))[:MAX_SAMPLED_SONGS].tolist())
    vectors: defaultdict[str, dict[int, Tensor]] = defaultdict(dict)
    bimodal_songs: dict[int, PreprocessedSong] = {}

    def score_each_modality() -> None:
        for modality in MODALITIES if bimodal_songs else ():
            scored = model.score_batch(
                [_restrict_to_modality(modality, song, model) for song in bimodal_songs.values()]
            )
            for index, scored_song in zip(bimodal_songs, scored, strict=True):
                predictions.by_modality[modality][index] = build_result(
                    songs[index], scored_song, model
                )
        bimodal_songs.clear()

    with Tagger(version, settings=settings) as tagger:
        model = tagger.model
        for index, (_, scored, output) in enumerate(tagger.iterate_tagged_songs(songs)):
            predictions.results.append(output.result)
            progress(f"Tagging with {version.name}", index + 1, len(songs))
            if not scored.modality:
                continue
            if scored.modality == "both":
                bimodal_songs[index] = scored.preprocessed
            if len(bimodal_songs) == SCORING_BATCH_SIZE:
                score_each_modality()
            if index in sample:
                probe_inputs = model.generalist.compute_probe_inputs(
                    [ScoredSong(scored.preprocessed, scored.modality)]
                )
                for probe, (_, vector) in probe_inputs.items():
                    vectors[probe][len(predictions.sampled_indices)] = vector.cpu()
                predictions.sampled_indices.append(index)
    score_each_modality()
    apply_unlabelled_context(version, songs, predictions.results)
    for probe, vectors_by_row in vectors.items():
        # A joint probe's input only repeats those of the other probes.
        if not ProbeName.parse_name(probe).is_joint and len(vectors_by_row) > 2:
            standardized = _standardize_vectors(list(vectors_by_row.values()))
            predictions.features[probe] = np.zeros(
                (len(predictions.sampled_indices), standardized.shape[1])
            )
            predictions.features[probe][list(vectors_by_row)] = standardized
    return predictions


def _restrict_to_modality(modality: str, song: PreprocessedSong, model: Model) -> PreprocessedSong:
    """Return `song` with only the inputs and embeddings that `modality` uses."""
    encoder_names = {
        name for name, encoder in model.encoders.items() if encoder.input in MODALITIES[modality]
    }
    return replace(
        song,
        inputs={name: value for name, value in song.inputs.items() if name in encoder_names},
        embeddings={
            name: value for name, value in song.embeddings.items() if name in encoder_names
        },
    )


def _standardize_vectors(vectors: list[Tensor]) -> NDArray[np.float64]:
    """Stack `vectors` and standardize the columns. Sparse vectors are first reduced by SVD."""
    if vectors[0].is_sparse:
        matrix = vstack(
            [
                coo_array((vector.values(), vector.indices()), shape=vector.shape)
                for vector in vectors
            ]
        )
        component_count = min(MAX_SVD_COMPONENTS, *(size - 1 for size in matrix.shape))
        dense = TruncatedSVD(component_count, random_state=0).fit_transform(matrix)
    else:
        dense = torch.cat(vectors).numpy()
    return np.asarray((dense - dense.mean(axis=0)) / (dense.std(axis=0) + 1e-6), np.float64)
