"""The options that control how a source's files are interpreted."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class SourceOptions:
    """The values of `--map`, `--audio-root` and `--encoding`."""

    columns: Mapping[str, str] = field(default_factory=dict)
    """The column name of each overridden field. An empty name excludes the field."""
    audio_root: str | None = None
    """An absolute directory or an `s3://` prefix. None means the directory of the source file."""
    encoding: str | None = None
    """The encoding of text that is not Unicode. None detects it."""


DEFAULT_OPTIONS = SourceOptions()
