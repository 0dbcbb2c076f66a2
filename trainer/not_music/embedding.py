"""Computes and caches the pretrained musicnn's embedding of each excerpt of a set of clips."""

import io
import tempfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray

from genretag.shared.audio.excerpts import extract_excerpts
from genretag.shared.encoders.musicnn import EXCERPT_SPEC, MusicnnEncoder
from genretag.shared.networks.musicnn_weights import load_pretrained_musicnn
from genretag.shared.result import Reason
from genretag.shared.sample.generate import write_audio
from genretag.trainer.not_music.signals import SAMPLE_RATE, Waveform

ClipEmbeddings = NDArray[np.float32]
"""(excerpts, width). The mean over the excerpts is the embedding that tagging computes."""
ClipFactory = Callable[[Generator, int], Path | Waveform]
"""Returns the clip with an index, as an audio file or as samples."""

# Both classes get each codec, so that the head cannot learn a codec's artifacts.
CODEC_SHARES = {("wav", "pcm_s16le"): 0.5, ("mp3", "mp3"): 0.35, ("opus", "libopus"): 0.15}


class ClipSource(NamedTuple):
    """A named set of clips of one class."""

    name: str
    is_music: bool
    clip_count: int
    create_clip: ClipFactory


class ClipEmbedder:
    """Embeds clips. Its cache is keyed by name: delete a source's file after changing it."""

    def __init__(self, cache_directory: Path) -> None:
        cache_directory.mkdir(parents=True, exist_ok=True)
        self._cache_directory = cache_directory
        encoder = MusicnnEncoder.from_network(load_pretrained_musicnn())
        self._encoder = encoder.prepare_for_inference(torch.device("cpu"))

    def embed_source(self, source: ClipSource) -> list[ClipEmbeddings]:
        """Return the embeddings of the clips of `source`, omitting silent clips."""
        name, _, clip_count, create_clip = source
        path = self._cache_directory / f"{name.replace('/', '-')}-{clip_count}.npz"
        if not path.exists():
            rng = np.random.default_rng(zlib.crc32(name.encode()))
            clips = [self._embed_clip(rng, create_clip(rng, index)) for index in range(clip_count)]
            np.savez(path, *(clip for clip in clips if clip is not None))
        with np.load(path) as archive:
            return list(archive.values())

    @torch.inference_mode()
    def _embed_clip(self, rng: Generator, clip: Path | Waveform) -> ClipEmbeddings | None:
        with tempfile.TemporaryDirectory() as directory:
            if not isinstance(clip, Path):
                index = rng.choice(len(CODEC_SHARES), p=list(CODEC_SHARES.values()))
                suffix, codec = list(CODEC_SHARES)[index]
                samples = (0.7 * clip / (np.abs(clip).max() + 1e-9)).astype(np.float32)
                path = Path(directory, f"clip.{suffix}")
                clip = write_audio(path, samples, SAMPLE_RATE, codec=codec)
            with io.FileIO(clip) as file:
                excerpts = extract_excerpts(file, EXCERPT_SPEC)
        if isinstance(excerpts, Reason):
            return None
        return np.asarray(self._encoder(torch.from_numpy(excerpts)).numpy(), np.float32)
