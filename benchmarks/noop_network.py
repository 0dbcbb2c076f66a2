"""The `genretag` command on the CPU, with full GPU-sized batches and no audio network."""

import os

import torch

from genretag.cli.main import main
from genretag.shared.encoders.spectrogram_base import SpectrogramEncoder
from genretag.shared.inference import batcher


def embed_as_zeros(encoder, excerpts):
    return torch.zeros(len(excerpts), encoder.width)


if __name__ == "__main__":
    os.environ["GENRETAG_DEVICE"] = "cpu"
    os.environ.setdefault("GENRETAG_DECODERS", str(len(os.sched_getaffinity(0))))
    for by_device in (batcher.MAX_BATCH_SIZE, batcher.MAX_THREAD_COUNT):
        by_device["cpu"] = by_device["cuda"]
    # Few decoders take longer to fill a batch than the many of a GPU host.
    batcher.BATCH_DELAY_SECONDS["cpu"] = 10
    SpectrogramEncoder.forward = embed_as_zeros
    main()
