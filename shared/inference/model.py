"""A model version, loaded onto a device."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from genretag.shared.devices import copy_to_host
from genretag.shared.encoders import ENCODERS, Encoder
from genretag.shared.encoders.embeddings import EmbeddingCodec, compute_embeddings
from genretag.shared.encoders.musicnn import MusicnnEncoder
from genretag.shared.errors import VersionError
from genretag.shared.inference.music_detection import NOT_MUSIC, load_packaged_head
from genretag.shared.manifest import MODALITIES, ModelVersion
from genretag.shared.networks.head import Head
from genretag.shared.part_names import PartName, ProbeName, format_head_name
from genretag.shared.preprocessing_specs import FeaturizedNgrams, PreprocessedSong
from genretag.shared.song import InputKind

_MODALITY_BY_INPUTS = {frozenset(inputs): modality for modality, inputs in MODALITIES.items()}


@dataclass
class ScoredSong:
    """A preprocessed song with its score for each genre."""

    preprocessed: PreprocessedSong
    modality: str | None = None
    """A key of `MODALITIES`; None if the song has no usable input, and so no scores."""
    scores: list[float] = field(default_factory=list)


@dataclass
class Expert:
    """The encoders and head of the generalist or of one specialist."""

    encoders: dict[str, Encoder]
    head: Head

    def select_modality(self, song: PreprocessedSong) -> str | None:
        """Return the modality of the inputs of `song` that all of their encoders accept.

        The reason for each rejected input is appended to `song.rejections`.
        """
        accepted: set[InputKind] = set()
        rejected: set[InputKind] = {"audio"} if NOT_MUSIC in song.rejections else set()
        for name, encoder in self.encoders.items():
            is_usable = name in song.embeddings or name in song.inputs
            if name in song.inputs and (
                reason := encoder.get_rejection_reason(song.inputs[name], song.language)
            ):
                song.rejections.append(reason)
                is_usable = False
            (accepted if is_usable else rejected).add(encoder.input)
        return _MODALITY_BY_INPUTS.get(frozenset(accepted - rejected))

    def compute_probe_inputs(
        self, songs: Sequence[ScoredSong]
    ) -> dict[str, tuple[list[int], Tensor]]:
        """Return, by probe, the indices of the songs that have its inputs, and their vectors."""
        probe_inputs = {}
        for probe in self.head.probes:
            encoders = {name: self.encoders[name] for name in ProbeName.parse_name(probe).encoders}
            required = {encoder.input for encoder in encoders.values()}
            modalities = {name for name, inputs in MODALITIES.items() if required.issubset(inputs)}
            if rows := [i for i, song in enumerate(songs) if song.modality in modalities]:
                batch = [songs[row].preprocessed for row in rows]
                parts = [
                    compute_embeddings(name, encoder, batch) for name, encoder in encoders.items()
                ]
                probe_inputs[probe] = rows, torch.cat(parts, dim=1) if len(parts) > 1 else parts[0]
        return probe_inputs

    def assign_scores(self, songs: Sequence[ScoredSong]) -> None:
        """Set `scores` on each of `songs`, all of which must have a `modality`."""
        modality_indices = [list(MODALITIES).index(song.modality or "") for song in songs]
        scores = self.head(self.compute_probe_inputs(songs), modality_indices)
        rows = copy_to_host(scores.double().round(decimals=4)).tolist()
        for song, row in zip(songs, rows, strict=True):
            song.scores = row


class Model:
    """The generalist and the specialists of a model version, ready for inference."""

    def __init__(self, version: ModelVersion, device: torch.device) -> None:
        """Load `version` onto `device`. Raise `VersionError` if its files cannot be loaded."""
        self.name, self.digest, self.manifest = version.name, version.digest, version.manifest
        self.device = device

        def load_expert(language: str | None, encoder_names: Iterable[str]) -> Expert:
            encoders = {name: self.encoders[name] for name in encoder_names}
            head = Head(_load_tensors(version, format_head_name(language)))
            return Expert(encoders, head.to(device))

        try:
            self.encoders: dict[str, Encoder] = {}
            for name, spec in self.manifest.encoders.items():
                encoder = ENCODERS[spec.kind](spec, _load_tensors(version, name))
                self.encoders[name] = encoder.prepare_for_inference(device)
            generalist_names = [n for n in self.encoders if not PartName.parse_name(n).language]
            self.generalist = load_expert(None, generalist_names)
            self.specialists = {
                language: load_expert(language, specialist.encoders)
                for language, specialist in self.manifest.specialists.items()
            }
        except (KeyError, ValueError, RuntimeError, safetensors.SafetensorError) as error:
            raise VersionError(
                f"Model {self.name} can't be loaded ({error!r:.200}). If it is newer than this "
                "release, upgrade genretag."
            ) from error
        self.preprocessing_by_encoder = {name: e.preprocessing for name, e in self.encoders.items()}
        for language, specialist in self.specialists.items():
            for name in specialist.encoders.keys() - self.generalist.encoders.keys():
                if isinstance(ngrams := self.preprocessing_by_encoder[name], FeaturizedNgrams):
                    self.preprocessing_by_encoder[name] = replace(ngrams, language=language)
        self.embedding_codec = EmbeddingCodec(self.encoders)

    def get_expert(self, song: PreprocessedSong) -> Expert:
        """Return the specialist for `song.language`, or the generalist if there is none."""
        return self.specialists.get(song.language or "", self.generalist)

    @torch.inference_mode()
    def reject_non_music(self, batch: Sequence[PreprocessedSong]) -> None:
        """Append `NOT_MUSIC` to the `rejections` of each song of `batch` whose audio is not music.

        A model without the pretrained musicnn rejects nothing.
        """
        for name, encoder in self.encoders.items():
            if not (isinstance(encoder, MusicnnEncoder) and encoder.is_pretrained):
                continue
            if songs := [song for song in batch if name in song.inputs or name in song.embeddings]:
                compute_embeddings(name, encoder, songs)
                embeddings = np.stack([song.embeddings[name] for song in songs])
                for index in np.flatnonzero(load_packaged_head().compute_margins(embeddings) > 0):
                    songs[index].rejections.append(NOT_MUSIC)

    def score_batch(self, batch: Sequence[PreprocessedSong]) -> list[ScoredSong]:
        """Score each song of `batch`, preserving the order. Audio that is not music is unused."""
        self.reject_non_music(batch)
        return self.score_with_experts(batch)

    @torch.inference_mode()
    def score_with_experts(self, batch: Sequence[PreprocessedSong]) -> list[ScoredSong]:
        """Score each song of `batch` with the expert for its language, preserving the order."""
        scored = [ScoredSong(song, self.get_expert(song).select_modality(song)) for song in batch]
        for expert in (self.generalist, *self.specialists.values()):
            if routed_songs := [
                s for s in scored if s.modality and self.get_expert(s.preprocessed) is expert
            ]:
                expert.assign_scores(routed_songs)
        return scored


def _load_tensors(version: ModelVersion, part_name: str) -> dict[str, Tensor]:
    return safetensors.torch.load(version.files[f"{part_name}.safetensors"])
