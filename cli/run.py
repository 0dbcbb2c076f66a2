"""`genretag run`."""

from typing import Annotated

import typer

from genretag.cli.import_ import ImportFlags, import_and_report
from genretag.cli.options import (
    SOURCE_HELP,
    AudioRootOption,
    EncodingOption,
    MapOption,
    TrustTagsFlag,
    parse_source_options,
    read_settings,
)
from genretag.cli.terminal import format_song_count, log, show_progress


def import_and_tag(
    source: Annotated[
        str | None,
        typer.Argument(metavar="[SOURCE]", help=f"{SOURCE_HELP} [default: the connected sources]"),
    ] = None,
    stale: Annotated[
        bool, typer.Option("--stale", help="Also retag songs tagged by another version.")
    ] = False,
    trust_tags: TrustTagsFlag = False,
    columns: MapOption = None,
    audio_root: AudioRootOption = None,
    encoding: EncodingOption = None,
) -> None:
    """Import and tag into the catalog on this machine, without a broker. Resumable."""
    from genretag.cli.syncing import sync_and_report
    from genretag.shared.catalog import Catalog, ResultFilter
    from genretag.shared.catalog.results import count_results
    from genretag.shared.models.resolution import resolve_version
    from genretag.worker.connectors.write_back import write_back_recent

    settings = read_settings()
    flags = ImportFlags(
        trust_tags, source_options=parse_source_options(columns, audio_root, encoding)
    )
    with Catalog(settings.catalog_url) as catalog:
        if source is None:
            is_complete = sync_and_report(settings, catalog)
        else:
            is_complete = import_and_report(settings, catalog, source, flags)

        from genretag.worker.local_runner import run_local_jobs

        version = resolve_version(settings)
        with show_progress() as progress:
            counts = run_local_jobs(settings, catalog, version, stale=stale, progress=progress)
        print(
            f"{format_song_count(counts['tagged'])} tagged, {counts['undecided']:,} undecided, "
            f"{counts['failed']:,} failed."
        )
        write_back_recent(settings, catalog)
        if counts["failed"]:
            log.info("`genretag status --failed` lists the reasons.")
        if stale_count := count_results(catalog, ResultFilter(stale_for=version.digest)):
            log.info(
                "Another version tagged %s; --stale retags them.", format_song_count(stale_count)
            )
    raise typer.Exit(0 if is_complete and not counts["failed"] else 1)
