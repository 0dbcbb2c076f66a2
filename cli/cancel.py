"""`genretag cancel`."""

from typing import Annotated

import typer

from genretag.cli.options import read_settings
from genretag.cli.terminal import format_song_count


def cancel_backlog(
    retags: Annotated[
        bool, typer.Option("--retags", help="Cancel only retags, not new and changed songs.")
    ] = False,
) -> None:
    """Cancel the backlog, except urgent songs. It stays cancelled until you enqueue again."""
    from genretag.worker.client import Client

    with Client(read_settings(), create=False) as client:
        print(f"Cancelled {format_song_count(client.cancel(retags_only=retags))}.")
