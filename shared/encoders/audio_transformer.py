"""Encodes audio as the temporal mean and standard deviation of a Hugging Face model's states."""

import json
import math
from collections.abc import Sequence
from typing import Any, Self, cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from genretag.shared.audio.spectrogram import WhisperLogMel
from genretag.shared.encoders.excerpt_batches import average_over_excerpts
from genretag.shared.encoders.musicnn import EXCERPT_SPEC
from genretag.shared.encoders.transformer_base import TransformerEncoder
from genretag.shared.manifest import EncoderSpec
from genretag.shared.networks import huggingface
from genretag.shared.preprocessing_specs import ExcerptSpec

EXCERPT_COUNT, EXCERPT_SECONDS = 6, 5
DEFAULT_WINDOW_SECONDS = 10  # for a feature extractor without `chunk_length`
SAMPLE_BATCH_SIZE = {"cpu": 480_000, "cuda": 32 * 480_000}
WHISPER_EXTRACTOR = "WhisperFeatureExtractor"
# Spectrogram frames per token. Genre needs less time resolution than speech.
PRETRAINED_STRIDE, WHISPER_STRIDE = 2, 4


class AudioTransformerEncoder(TransformerEncoder):
    """Pools the hidden states of an audio transformer, such as Whisper's encoder.

    Additional options: `extractor`, the feature extractor's configuration; `width`; `window`,
    the input length in samples; and for Whisper, `stride`, the spectrogram frames per token.
    """

    def __init__(self, spec: EncoderSpec, tensors: dict[str, Tensor]) -> None:
        super().__init__(spec, tensors)
        extractor_config = spec.options["extractor"]
        extractor = getattr(
            huggingface.import_transformers(), extractor_config["feature_extractor_type"]
        )
        self.extractor = extractor.from_dict(dict(extractor_config))
        self.width = spec.options["width"]
        self.log_mel: WhisperLogMel | None = None
        """Replaces `extractor`, which runs on the host, where there is an equivalent."""
        if extractor_config["feature_extractor_type"] == WHISPER_EXTRACTOR:
            self.log_mel = WhisperLogMel(
                n_fft=self.extractor.n_fft,
                hop_length=self.extractor.hop_length,
                filters=torch.from_numpy(self.extractor.mel_filters),
                frame_multiple=spec.options.get("stride", 1),
            )

    def build_network(self, tensors: dict[str, Tensor]) -> nn.Module:
        """Also apply the option `stride`."""
        network = super().build_network(tensors)
        if stride := self.spec.options.get("stride"):
            cast(nn.Conv1d, network.conv2).stride = (stride,)
        return network

    @classmethod
    def from_network(
        cls, source: str, network: nn.Module, config: dict[str, Any], extractor: Any
    ) -> Self:
        """Build the encoder from `network`, its `config` and its feature `extractor`."""
        sr = extractor.sampling_rate
        excerpt_spec = ExcerptSpec(sr, EXCERPT_SECONDS * sr, EXCERPT_COUNT, rms_db=-20.0)
        window = sr * getattr(extractor, "chunk_length", DEFAULT_WINDOW_SECONDS)
        options: dict[str, Any] = {}
        if type(extractor).__name__ == WHISPER_EXTRACTOR and sr == EXCERPT_SPEC.sr:
            # musicnn's excerpts need no second decoding, and little attention at one per window.
            excerpt_spec, window = EXCERPT_SPEC, EXCERPT_SPEC.samples
            config = _shorten_whisper(network, config, math.ceil(window / extractor.hop_length))
            options["stride"] = WHISPER_STRIDE
        options |= {
            "source": source,
            "config": config,
            "extractor": json.loads(extractor.to_json_string()),
            "window": window,
            "width": 2 * huggingface.get_hidden_size(config),
        }
        spec = EncoderSpec("audio-transformer", excerpt_spec, options)
        return cls(spec, huggingface.export_tensors(network))

    @classmethod
    def from_pretrained(cls, name: str, depth: float, device: torch.device) -> Self:
        """Load the fraction `depth` of the layers of the model `name`, and test it on `device`."""
        with huggingface.translate_load_errors(name) as transformers:
            extractor = transformers.AutoFeatureExtractor.from_pretrained(
                name, trust_remote_code=False
            )
            encoder = cls.from_network(name, *huggingface.load_pretrained(name, depth), extractor)
            vectors = encoder.prepare_for_inference(device).encode_batch(
                [np.zeros((1, 16000), np.float32)]
            )
            if vectors.shape != (1, encoder.width):
                raise ValueError("its output is not one hidden state per audio frame.")
        return encoder

    def encode_batch(self, inputs: Sequence[NDArray[np.float32]]) -> Tensor:
        """Concatenate and tile each song's excerpts to whole windows, and average their vectors."""
        window = self.spec.options["window"]
        songs = [
            np.resize(song, (song.size // window + 1, window))
            if song.size % window
            else song.reshape(-1, window)
            for song in inputs
        ]
        batch_size = max(1, SAMPLE_BATCH_SIZE.get(self.device.type, 4 * window) // window)
        input_device = self.device if self.log_mel else torch.device("cpu")
        return average_over_excerpts(self._embed_windows, songs, input_device, batch_size)

    def _embed_windows(self, windows: Tensor) -> Tensor:
        if self.log_mel:
            features = {"input_features": self.log_mel(windows)}
        else:
            options = {"sampling_rate": self.extractor.sampling_rate, "return_tensors": "pt"}
            features = self.extractor(list(windows.numpy()), **options, device=str(self.device))
            features = {name: tensor.to(self.device) for name, tensor in features.items()}
        with self.create_autocast():
            states = self.network(**features).last_hidden_state.float()
        means = states.mean(dim=1, keepdim=True)
        # `Tensor.std` is not vectorized on a CPU.
        variances = (states - means).square_().sum(dim=1) / (states.shape[1] - 1)
        return torch.cat([means.squeeze(1), variances.sqrt()], dim=1)


def _shorten_whisper(
    network: nn.Module, config: dict[str, Any], frame_count: int
) -> dict[str, Any]:
    """Fit the positions of `network` to `frame_count` and `WHISPER_STRIDE`. Return its config."""
    position_count, step = frame_count // WHISPER_STRIDE, WHISPER_STRIDE // PRETRAINED_STRIDE
    weight = network.get_parameter("embed_positions.weight")[::step][:position_count]
    network.embed_positions = nn.Embedding.from_pretrained(weight)
    return config | {"max_source_positions": position_count}
