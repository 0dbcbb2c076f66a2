"""The starter model: pretrained musicnn with a packaged head for common genres."""

import safetensors.torch

from genretag.shared.encoders.musicnn import MusicnnEncoder
from genretag.shared.hashing import compute_sha256
from genretag.shared.manifest import ModelVersion, parse_manifest, serialize_manifest
from genretag.shared.models.serialization import STARTER_DIRECTORY, bundle_version
from genretag.shared.networks.head import Head
from genretag.shared.networks.musicnn_weights import load_pretrained_musicnn
from genretag.shared.part_names import format_head_name
from genretag.shared.settings import Settings


def load_starter_version(settings: Settings) -> ModelVersion:
    """Build the starter version, downloading the musicnn weights if they are not cached."""
    manifest = parse_manifest((STARTER_DIRECTORY / "manifest.json").read_bytes())
    head = Head(safetensors.torch.load((STARTER_DIRECTORY / "head.safetensors").read_bytes()))
    encoder = MusicnnEncoder.from_network(load_pretrained_musicnn(settings.musicnn_wheel))
    manifest, files = bundle_version(manifest, {"musicnn": encoder}, {format_head_name(): head})
    return ModelVersion("starter", compute_sha256(serialize_manifest(manifest)), manifest, files)
