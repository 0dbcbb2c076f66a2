"""Decides whether a scheduled training run has enough new labels."""

from genretag.shared.catalog import Catalog
from genretag.shared.catalog.new_labels import count_new_labels
from genretag.shared.errors import VersionError
from genretag.shared.manifest import Manifest
from genretag.shared.models import Registry
from genretag.trainer.options import TrainingOptions


def find_skip_reason(
    catalog: Catalog, registry: Registry, options: TrainingOptions, min_new_labels: int
) -> str | None:
    """Return a sentence that says why training is not due, or None if it is due.

    Training is due if `min_new_labels` labels are newer than production, unless it would only
    repeat the latest version, which may have been rejected or rolled back.
    """
    production = registry.read_production_metadata()
    new_count = count_new_labels(catalog, production.manifest if production else None)
    if new_count < min_new_labels:
        subject = f"Labels newer than {production.name}" if production else "Labels"
        return f"{subject}: {new_count:,}, and --min-new-labels is {min_new_labels:,}."
    if not (names := registry.list_versions()):
        return None
    try:
        latest = registry.read_metadata(names[-1])
    except VersionError:
        return None
    if _is_trained_with(latest.manifest, options) and not count_new_labels(
        catalog, latest.manifest
    ):
        return f"No label is newer than {latest.name}, which is not in production."
    return None


def _is_trained_with(manifest: Manifest, options: TrainingOptions) -> bool:
    """Return whether `manifest` was trained from the catalog, with the recipe and `options`."""
    requested_values = {
        name: getattr(options, name) for name in ("genre", "precision", "by_language", "seed")
    }
    return (
        "labels_read_at" in manifest.data
        and manifest.recipe == options.recipe
        and all(
            str(manifest.options.get(name)) == str(value)
            for name, value in (requested_values | options.options).items()
        )
    )
