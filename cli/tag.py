"""`genretag tag`."""

import time
from collections.abc import Iterator
from itertools import chain, count
from typing import Annotated

import typer

from genretag.cli.formats import WRITERS, OutputFormat
from genretag.cli.options import (
    SOURCE_HELP,
    AudioRootOption,
    EncodingOption,
    MapOption,
    ModelOption,
    TrustTagsFlag,
    parse_source_options,
    read_settings,
)
from genretag.cli.terminal import ErrorReporter, log, show_progress
from genretag.shared.result import Result

PREFETCH_TIMEOUT_SECONDS = 1  # the progress bar has a total if all songs are read within this time


def tag_sources(
    sources: Annotated[list[str], typer.Argument(metavar="SOURCE...", help=SOURCE_HELP)],
    model: ModelOption = None,
    format: Annotated[OutputFormat, typer.Option(case_sensitive=False)] = OutputFormat.TABLE,
    whole_track: Annotated[
        bool, typer.Option("--whole-track", help="Analyze each entire track instead of excerpts.")
    ] = False,
    no_context: Annotated[
        bool, typer.Option("--no-context", help="Ignore the artist's other songs and labels.")
    ] = False,
    trust_tags: TrustTagsFlag = False,
    columns: MapOption = None,
    audio_root: AudioRootOption = None,
    encoding: EncodingOption = None,
) -> None:
    """Tag songs and print their genres. Stores nothing, and requires no server."""
    from genretag.shared.readers import read_source

    errors, failed_count = ErrorReporter(), 0
    options = parse_source_options(columns, audio_root, encoding)
    songs = read_source(*sources, on_error=errors, trust_tags=trust_tags, options=options)
    prefetched, total, deadline = [], None, time.monotonic() + PREFETCH_TIMEOUT_SECONDS
    for song in songs:
        prefetched.append(song)
        if time.monotonic() > deadline:
            break
    else:
        total = len(prefetched)
    if not prefetched:
        log.info("Found no songs.")
        raise typer.Exit(int(bool(errors.count)))

    from genretag.shared.inference.tagger import Tagger

    settings, scored_counts = read_settings(), count(1)
    with (
        Tagger(model, whole_track=whole_track, context=not no_context, settings=settings) as tagger,
        show_progress() as progress,
    ):

        def track_results() -> Iterator[Result]:
            nonlocal failed_count
            for result in tagger.tag_all(
                chain(prefetched, songs),
                on_scored=lambda: progress("Tagging", next(scored_counts), total),
            ):
                failed_count += result.status == "failed"
                yield result

        WRITERS[format](track_results())
    raise typer.Exit(int(bool(failed_count or errors.count)))
