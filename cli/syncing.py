"""Syncs connected sources and prints their counts, for `sources`, `run` and `train`."""

from genretag.cli.terminal import ErrorReporter, format_song_count, log, show_progress
from genretag.shared.catalog import Catalog
from genretag.shared.catalog.import_options import SkipCause, describe_skipped
from genretag.shared.errors import GenretagError
from genretag.shared.settings import Settings
from genretag.worker.connectors.config import list_sources
from genretag.worker.connectors.sync import SourceSynchronizer, SyncResult


def sync_and_report(
    settings: Settings,
    catalog: Catalog,
    names: list[str] | None = None,
    *,
    address: str | None = None,
    force: bool = False,
) -> bool:
    """Sync the sources `names`, or all sources. Return whether no non-fatal error was reported.

    A source that fails does not block the others; the last failure is raised at the end. `address`
    overrides the stored address, which has no password.
    """
    synchronizer, errors, last_failure = (
        SourceSynchronizer(settings, catalog),
        ErrorReporter(),
        None,
    )
    for name in names or [source.name for source in list_sources(catalog)]:
        try:
            with show_progress() as progress:
                result = synchronizer.sync_source(
                    name, errors, progress, address=address, force=force
                )
        except GenretagError as error:
            if last_failure:
                log.error("%s", last_failure)
            last_failure = error
            continue
        counts, write_back = result.imported, result.write_back
        moved_text = f" ({counts.moved:,} moved)" if counts.moved else ""
        written_text = f", {write_back.written_count:,} written back" if write_back else ""
        print(
            f"{name}: {format_song_count(counts.added)} added, {counts.updated:,} updated"
            f"{moved_text}, "
            f"{counts.unchanged:,} unchanged, {result.removed_count:,} removed{written_text}."
        )
        _log_remarks(name, result)
    if last_failure:
        raise last_failure
    return not errors.count


def _log_remarks(name: str, result: SyncResult) -> None:
    for cause, row_count in result.imported.skipped_labels.items():
        if cause != SkipCause.SUSPECT:  # reported as an error
            log.info("%s: %s", name, describe_skipped(cause, row_count))
    if result.write_back and (row_count := result.write_back.locked_count):
        log.info(
            "%s: %s rows are locked; the next write-back updates them.", name, f"{row_count:,}"
        )
    if result.conflict_count:
        log.warning(
            "%s: the labels of %s conflict with the source; `genretag conflicts` lists them.",
            name,
            format_song_count(result.conflict_count),
        )
