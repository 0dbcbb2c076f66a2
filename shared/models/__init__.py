"""Model versions and the `production` alias, in a directory or under an S3 prefix."""

from genretag.shared.models.registry import Registry

__all__ = ["Registry"]
