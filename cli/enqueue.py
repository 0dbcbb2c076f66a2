"""`genretag enqueue`."""

from typing import Annotated

import typer

from genretag.cli.options import read_settings
from genretag.cli.terminal import format_song_count, log, show_progress


def enqueue_songs(
    ids: Annotated[
        list[str] | None,
        typer.Argument(metavar="[ID...]", help="Queue only these songs, tagged or not."),
    ] = None,
    stale: Annotated[
        bool, typer.Option("--stale", help="Also queue songs tagged by another version.")
    ] = False,
    everything: Annotated[bool, typer.Option("--all", help="Queue every song.")] = False,
    urgent: Annotated[bool, typer.Option("--urgent", help="Queue ahead of the backlog.")] = False,
    wait: Annotated[bool, typer.Option("--wait", help="Block until they are tagged.")] = False,
) -> None:
    """Queue new and changed songs for the workers."""
    from genretag.shared.catalog import ResultFilter
    from genretag.shared.catalog.results import count_results
    from genretag.worker.client import Client
    from genretag.worker.connectors.write_back import write_back_recent
    from genretag.worker.polling import wait_until_tagged
    from genretag.worker.recovery import JobRecovery

    with Client(read_settings(), create=False) as client:
        started_at = client.catalog.read_clock()
        if not ids:
            JobRecovery(client).recover_jobs()
        count = client.enqueue(ids or None, stale=stale, everything=everything, urgent=urgent)
        print(f"Queued {format_song_count(count)}.", flush=True)
        if not wait:
            return
        numbers = client.get_song_numbers(ids) if ids and not (stale or everything) else None
        with show_progress() as progress:
            wait_until_tagged(client, numbers, progress)
        write_back_recent(client.settings, client.catalog)
        new_failures = ResultFilter(failed=True, tagged_since=started_at, song_numbers=numbers)
        if failed_count := count_results(client.catalog, new_failures):
            log.warning(
                "%s failed; `genretag status --failed` lists the reasons.",
                format_song_count(failed_count),
            )
            raise typer.Exit(1)
