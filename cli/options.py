"""Arguments and options that several commands share."""

import getpass
import os
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from genretag.shared.errors import GenretagError
from genretag.shared.logs import replace_control_characters

if TYPE_CHECKING:
    from genretag.shared.readers.options import SourceOptions
    from genretag.shared.settings import Settings

SOURCE_HELP = "An audio or lyrics file, a directory, an s3:// prefix, a table or a playlist."

SourceArgument = Annotated[str, typer.Argument(metavar="SOURCE", help=SOURCE_HELP)]
ModelOption = Annotated[
    str | None,
    typer.Option(
        "--model", metavar="REF", help="A version such as v3, or starter. [default: production]"
    ),
]
ReasonOption = Annotated[
    str | None,
    typer.Option(
        metavar="TEXT", help="Only failures whose reason contains TEXT, or with that reason code."
    ),
]
MetricsPortOption = Annotated[
    int | None,
    typer.Option(
        metavar="N", min=1, max=65535, help="Serve /metrics, /healthz and /readyz on this port."
    ),
]
TrustTagsFlag = Annotated[
    bool, typer.Option("--trust-tags", help="Use the genre tags of audio files as labels.")
]
MapOption = Annotated[
    list[str] | None,
    typer.Option("--map", metavar="FIELD=COLUMN", help="For example, audio=file_name."),
]
AudioRootOption = Annotated[
    str | None,
    typer.Option(metavar="PATH", help="The directory or s3:// prefix that has the listed audio."),
]
EncodingOption = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="For example, cp850 or gbk. [default: detected]"),
]
AuthorOption = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="Recorded in the history. [default: your login name]"),
]
JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON.")]
PromoteFlag = Annotated[bool, typer.Option("--promote", help="Put the new version in production.")]
ForceFlag = Annotated[bool, typer.Option("--force", help="Promote it without the promotion check.")]
RetagFlag = Annotated[
    bool, typer.Option("--retag", help="Queue the songs that the promotion makes stale.")
]


def parse_assignment(text: str) -> tuple[str, str]:
    """Parse `NAME=VALUE`. The name is converted to lower snake case."""
    name, separator, value = text.partition("=")
    if not separator:
        raise GenretagError(f"Expected NAME=VALUE, got {text!r}.")
    return name.strip().lower().replace("-", "_"), value.strip()


def parse_source_options(
    assignments: list[str] | None, audio_root: str | None, encoding: str | None
) -> "SourceOptions":
    """Validate the values of `--map`, `--audio-root` and `--encoding`."""
    from genretag.shared.readers.options import SourceOptions
    from genretag.shared.readers.song_columns import check_field_names

    check_field_names(columns := dict(map(parse_assignment, assignments or [])))
    if audio_root and "://" not in audio_root:
        audio_root = os.path.abspath(os.path.expanduser(audio_root))
    elif audio_root and not audio_root.startswith("s3://"):
        raise GenretagError("--audio-root must be a directory or an s3:// prefix.")
    return SourceOptions(columns, audio_root or None, parse_encoding(encoding))


def parse_encoding(name: str | None) -> str | None:
    """Return the value of `--encoding`. Raise `GenretagError` if it names no text encoding."""
    try:
        "a".encode(name or "ascii")
    except (LookupError, ValueError):
        raise GenretagError(f"--encoding {name!r} is unknown; use a name such as cp850.") from None
    return name or None


def resolve_author(author: str | None) -> str | None:
    """Return `author`, or else the login name if this process has one."""
    with suppress(OSError):
        author = author or getpass.getuser()
    return author and replace_control_characters(author)


def read_settings(metrics_port: int | None = None) -> "Settings":
    """Read the settings from the environment. `metrics_port` overrides its variable."""
    from genretag.shared.settings import Settings

    settings = Settings.from_environment()
    settings.metrics_port = metrics_port or settings.metrics_port
    return settings
