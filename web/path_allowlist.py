"""Restricts the audio locations that API callers may add to the catalog's known roots."""

import os
from collections.abc import Mapping, Sequence

from genretag.shared.audio.files import list_path_variants
from genretag.shared.catalog import Catalog
from genretag.shared.catalog.sources import list_roots
from genretag.shared.errors import GenretagError
from genretag.shared.location import Audio, relocate_audio
from genretag.worker.connectors.config import list_sources


def list_allowed_roots(catalog: Catalog, extra_roots: Sequence[str]) -> list[str]:
    """Return `extra_roots`, the roots of past imports, and those of connected sources."""
    definitions = (source.definition for source in list_sources(catalog))
    source_roots = [
        definition.audio_root if definition.is_sql else definition.address
        for definition in definitions
    ]
    return [root for root in (*extra_roots, *list_roots(catalog), *source_roots) if root]


def resolve_allowed_audio(
    roots: Sequence[str], location: str, root_map: Mapping[str, str]
) -> Audio:
    """Return the audio at `location`. Raise `GenretagError` unless it is under one of `roots`.

    The check applies after resolving symlinks, to every path variant that the decoder would try.
    """
    segments = location.replace("\\", "/").split("/")
    for root in sorted(roots, key=len, reverse=True):
        prefix = f"{root.rstrip('/')}/"
        if location.startswith(prefix) and ".." not in segments and "\0" not in location:
            audio = Audio.at(location, "" if root.startswith("s3://") else root.rstrip("/"))
            mapped_audio = relocate_audio(audio, root_map).file
            mapped_root = os.path.dirname(relocate_audio(Audio.at(f"{prefix}x"), root_map).location)
            if mapped_audio.is_remote or _is_inside_directory(mapped_audio.location, mapped_root):
                return audio
    raise GenretagError(
        f"The audio {location[:200]!r} is under no known root. Specify an absolute path or s3:// "
        "address under an imported directory or prefix, or start the server with --root."
    )


def _is_inside_directory(path: str, directory: str) -> bool:
    prefix = os.path.join(os.path.realpath(directory), "")
    return all(os.path.realpath(variant).startswith(prefix) for variant in list_path_variants(path))
