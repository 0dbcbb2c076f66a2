"""The reference for the optimized inference paths: each network as trained, in float32."""

import functools

import safetensors.torch

from genretag.shared.encoders.musicnn import MusicnnEncoder
from genretag.shared.encoders.spectro_cnn import SpectroCnnEncoder
from genretag.shared.encoders.transformer_base import TransformerEncoder
from genretag.shared.inference.model import Model
from genretag.shared.networks.filters import apply_reference_filters
from genretag.shared.networks.musicnn import Musicnn


def build_reference_model(version, device):
    """Return a `Model` of `version` whose encoders use their unoptimized networks."""
    model = Model(version, device)
    for encoder in model.encoders.values():
        tensors, encoder.half_dtype = safetensors.torch.load(encoder.serialized_tensors), None
        if isinstance(encoder, MusicnnEncoder):
            encoder.network = Musicnn(len(tensors["output.bias"])).eval().to(device)
            encoder.network.load_state_dict(tensors)
        elif isinstance(encoder, SpectroCnnEncoder):
            for filters in encoder.network.front:
                filters.forward = functools.partial(
                    apply_reference_filters, kernels=filters.weight[:, 0]
                )
        elif isinstance(encoder, TransformerEncoder):
            encoder.network = encoder.build_network(tensors).to(device)
    return model


def score_individually(model, songs):
    """Return the scores of `songs`, computed in batches of one."""
    return [model.score_batch([song])[0].scores for song in songs]
