"""Streaming writers of results to standard output."""

from genretag.cli.formats.dispatch import WRITERS, ExportFormat, OutputFormat

__all__ = ["WRITERS", "ExportFormat", "OutputFormat"]
