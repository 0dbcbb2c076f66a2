"""Each stage's milliseconds per song on one core, and a lower bound from its libraries alone."""

import io
from typing import NamedTuple

import av
import numpy as np
import soxr
import torch
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.common import time_call
from genretag.shared.audio.decoder import PREROLL_SECONDS, RESAMPLER_QUALITY
from genretag.shared.audio.excerpts import extract_excerpts
from genretag.shared.encoders.musicnn import EXCERPT_SPEC, MEL_OPTIONS, MusicnnEncoder
from genretag.shared.networks.musicnn_weights import load_pretrained_musicnn

DECODED_SECONDS = EXCERPT_SPEC.excerpts * (EXCERPT_SPEC.samples / EXCERPT_SPEC.sr + PREROLL_SECONDS)


class StageTiming(NamedTuple):
    milliseconds: float
    lower_bound: float


def measure_milliseconds(function, *arguments):
    return 1000 * np.median([time_call(function, *arguments) for _ in range(7)])


def measure_decoding(path):
    """Time `extract_excerpts`. The lower bound is FFmpeg's codec on buffered packets, plus soxr."""
    with av.open(str(path)) as file:
        stream, packets = file.streams.audio[0], []
        for packet in file.demux(stream):
            packets.append(packet)
            if packet.pts * stream.time_base > DECODED_SECONDS:
                break

        def decode_packets():
            for packet in packets:
                stream.codec_context.decode(packet)

        stream.codec_context.thread_count = 1
        samples = np.ones(int(DECODED_SECONDS * stream.sample_rate), np.float32)
        lower_bound = measure_milliseconds(decode_packets)
        lower_bound += measure_milliseconds(
            soxr.resample, samples, stream.sample_rate, EXCERPT_SPEC.sr, RESAMPLER_QUALITY
        )
    with io.FileIO(path) as file:
        return StageTiming(measure_milliseconds(extract_excerpts, file, EXCERPT_SPEC), lower_bound)


@torch.inference_mode()
def measure_model_stages():
    """Time the model. The lower bound is its FLOPs at a large matrix product's rate, plus FFTs."""
    torch.set_num_threads(1)
    encoder = MusicnnEncoder.from_network(load_pretrained_musicnn())
    matrix = torch.randn(1024, 1024)
    milliseconds_per_flop = measure_milliseconds(torch.mm, matrix, matrix) / (2 * len(matrix) ** 3)
    excerpts = torch.randn(2 * EXCERPT_SPEC.excerpts, EXCERPT_SPEC.samples)  # a batch of two songs
    frames = excerpts.unfold(1, MEL_OPTIONS["n_fft"], MEL_OPTIONS["hop_length"]).contiguous()

    def measure_stage(function, x, extra_milliseconds=0):
        with FlopCounterMode(display=False) as counter:
            function(x)
        return StageTiming(
            measure_milliseconds(function, x) / 2,
            (counter.get_total_flops() * milliseconds_per_flop + extra_milliseconds) / 2,
        )

    fft_milliseconds = measure_milliseconds(
        lambda: [torch.fft.rfft(frame_batch) for frame_batch in frames.split(4)]
    )
    return {
        "Spectrogram": measure_stage(encoder.log_mel, excerpts, fft_milliseconds),
        "Network": measure_stage(encoder.network.compute_embedding, encoder.log_mel(excerpts)),
    }
