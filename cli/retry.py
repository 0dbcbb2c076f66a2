"""`genretag retry`."""

from genretag.cli.options import ReasonOption, read_settings
from genretag.cli.terminal import format_song_count


def retry_failed_songs(reason: ReasonOption = None) -> None:
    """Queue the failed songs again."""
    from genretag.worker.client import Client

    with Client(read_settings(), create=False) as client:
        print(f"Queued {format_song_count(client.retry(reason))}.")
