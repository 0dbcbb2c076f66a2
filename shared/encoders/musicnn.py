"""Encodes audio as musicnn's embedding, averaged over a song's excerpts."""

from typing import ClassVar, Self

from torch import Tensor

from genretag.shared.encoders.spectrogram_base import SpectrogramEncoder
from genretag.shared.hashing import compute_sha256
from genretag.shared.manifest import EncoderSpec
from genretag.shared.networks.musicnn import EMBEDDING_WIDTH, Musicnn
from genretag.shared.networks.musicnn_optimized import OptimizedMusicnn
from genretag.shared.preprocessing_specs import ExcerptSpec

# The authors use 187 frames. At equal cost, more and shorter excerpts approximate the whole
# track's scores better, with the same accuracy.
FRAME_COUNT = 125
MEL_OPTIONS = {"sr": 16000, "n_fft": 512, "hop_length": 256, "n_mels": 96}
# musicnn's output depends on loudness; `rms_db` approximates the level of its training data.
EXCERPT_SPEC = ExcerptSpec(
    sr=16000, samples=(FRAME_COUNT - 1) * 256 + 512, excerpts=12, rms_db=-10.0
)
# Of the published `dense.weight`, which both fine-tuning and training from scratch change.
PRETRAINED_SHA256 = "3bc1b42f545fe12600dabc27d0a29cac337d55e1ce97c0cfe4906dc13dabde64"


class MusicnnEncoder(SpectrogramEncoder):
    """Runs `OptimizedMusicnn`. Tensors: `Musicnn`'s state dict. Additional option: `frames`."""

    width = EMBEDDING_WIDTH
    excerpt_batch_size: ClassVar = {"cpu": 12, "cuda": 384}

    def __init__(self, spec: EncoderSpec, tensors: dict[str, Tensor]) -> None:
        super().__init__(spec, tensors)
        network = Musicnn(output_count=len(tensors["output.bias"]))
        network.load_state_dict(tensors)
        self.network = OptimizedMusicnn(
            network, frames=spec.options["frames"], bands=spec.options["mel"]["n_mels"]
        )
        dense_weight = tensors["dense.weight"].numpy(force=True)
        self.is_pretrained = compute_sha256(dense_weight.tobytes()) == PRETRAINED_SHA256

    @classmethod
    def from_network(cls, network: Musicnn, excerpt_spec: ExcerptSpec = EXCERPT_SPEC) -> Self:
        """Build the encoder from a trained `network`, for the excerpts of `excerpt_spec`."""
        frames = (excerpt_spec.samples - MEL_OPTIONS["n_fft"]) // MEL_OPTIONS["hop_length"] + 1
        spec = EncoderSpec("musicnn", excerpt_spec, {"mel": MEL_OPTIONS, "frames": frames})
        return cls(spec, dict(network.state_dict()))
