"""Selects the model version that a command or a `Tagger` uses."""

import logging

from genretag.shared.errors import GenretagError
from genretag.shared.manifest import ModelVersion, parse_manifest
from genretag.shared.models.registry import Registry
from genretag.shared.models.serialization import STARTER_DIRECTORY
from genretag.shared.settings import Settings

log = logging.getLogger(__name__)

DEFAULT_ACCURACY = 0.7  # for a version that cannot be read


def read_held_out_accuracy(settings: Settings, name: str) -> float:
    """Return how often the best genre of the version `name` is right, without loading it."""
    try:
        manifest = resolve_metadata(settings, name).manifest
    except GenretagError:
        return DEFAULT_ACCURACY
    return manifest.scores.get("top1") or manifest.scores.get("tag_precision") or DEFAULT_ACCURACY


def resolve_metadata(settings: Settings, ref: str | None = None) -> ModelVersion:
    """Like `resolve_version`, without the version's files. The starter then has no digest."""
    registry = Registry(settings.models_url)
    if _is_starter(settings, registry, ref):
        manifest = parse_manifest((STARTER_DIRECTORY / "manifest.json").read_bytes())
        return ModelVersion("starter", "", manifest)
    return registry.read_metadata(ref or "production")


def resolve_version(settings: Settings, ref: str | None = None) -> ModelVersion:
    """Load the version `ref`; by default, production.

    If no version is in production, only the default registry falls back to the starter.
    """
    registry = Registry(settings.models_url)
    if _is_starter(settings, registry, ref):
        from genretag.shared.models.starter import load_starter_version

        return load_starter_version(settings)
    return registry.fetch_version(ref or "production")


def _is_starter(settings: Settings, registry: Registry, ref: str | None) -> bool:
    if ref is None and settings.has_default_registry and not registry.get_production_name():
        log.info("No model is in production, so the starter model and its genres are used.")
        return True
    return (ref or "").lower() == "starter"
