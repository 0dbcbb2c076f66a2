"""Reads songs from a source: a file, a directory, an S3 prefix or a table file."""

from genretag.shared.readers.dispatch import read_source

__all__ = ["read_source"]
