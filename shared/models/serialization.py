"""Serializes a model version's files. Imports no torch."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from genretag.shared.hashing import compute_sha256
from genretag.shared.manifest import Manifest

STARTER_DIRECTORY = Path(__file__).parent / "starter_data"


class ModelPart(Protocol):
    """An encoder or a head."""

    @property
    def serialized_tensors(self) -> bytes:
        """Its tensors, in the safetensors format."""


def bundle_version(
    manifest: Manifest,
    encoders: Mapping[str, ModelPart],
    heads: Mapping[str, ModelPart],
    **extra_files: bytes,
) -> tuple[Manifest, dict[str, bytes]]:
    """Return `manifest` with the hash of each of the version's files, and those files by name."""
    parts = {**encoders, **heads}
    files = {f"{name}.safetensors": part.serialized_tensors for name, part in parts.items()}
    files |= extra_files
    hashes = {name: compute_sha256(data) for name, data in files.items()}
    return replace(manifest, files=hashes), files
