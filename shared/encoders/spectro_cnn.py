"""Encodes audio as the 700-dimensional embedding of a trained Spectro-CNN."""

from typing import ClassVar, Self

from torch import Tensor

from genretag.shared.encoders.spectrogram_base import SpectrogramEncoder
from genretag.shared.manifest import EncoderSpec
from genretag.shared.networks.spectro_cnn import EMBEDDING_WIDTH, SpectroCnn
from genretag.shared.preprocessing_specs import ExcerptSpec

MEL_OPTIONS = {
    "sr": 22050,
    "n_fft": 2048,
    "hop_length": 512,
    "n_mels": 128,
    "fmin": 300,
    "fmax": 8000,
}
FRAME_COUNT = 431
# One excerpt of 10 s, at the position where the paper assumes the chorus.
EXCERPT_SPEC = ExcerptSpec(
    sr=22050, samples=(FRAME_COUNT - 1) * 512 + 2048, excerpts=1, rms_db=-20.0, start=0.3
)


class SpectroCnnEncoder(SpectrogramEncoder):
    """Runs `SpectroCnn`. Tensors: its state dict."""

    width = EMBEDDING_WIDTH
    excerpt_batch_size: ClassVar = {"cpu": 8, "cuda": 64}

    def __init__(self, spec: EncoderSpec, tensors: dict[str, Tensor]) -> None:
        super().__init__(spec, tensors)
        self.network = SpectroCnn(output_count=len(tensors["output.bias"])).eval()
        self.network.load_state_dict(tensors)

    @classmethod
    def from_network(cls, network: SpectroCnn) -> Self:
        """Build the encoder from a trained `network`."""
        return cls(
            EncoderSpec("spectro-cnn", EXCERPT_SPEC, {"mel": MEL_OPTIONS}),
            dict(network.state_dict()),
        )
