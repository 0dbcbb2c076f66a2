"""`genretag export`."""

from collections.abc import Iterator
from contextlib import closing
from typing import TYPE_CHECKING, Annotated

import typer

from genretag.cli.formats import WRITERS, ExportFormat
from genretag.cli.options import read_settings
from genretag.cli.terminal import log
from genretag.shared.result import Result

if TYPE_CHECKING:
    from genretag.shared.catalog import Catalog

FEED_PAGE_SIZE = 5000


def export_results(
    format: Annotated[ExportFormat, typer.Option(case_sensitive=False)] = ExportFormat.JSONL,
    since: Annotated[
        str | None,
        typer.Option(
            metavar="CURSOR",
            help="Only songs changed or removed after CURSOR; 0 at first. The next cursor is the "
            "last word on standard error.",
        ),
    ] = None,
) -> None:
    """Print every song's result."""
    from genretag.shared.catalog import Catalog
    from genretag.shared.catalog.results import read_results

    with Catalog(read_settings().catalog_url, create=False) as catalog:
        if since is None:
            WRITERS[format](read_results(catalog))
        else:
            _export_changes(catalog, since, format)


def _export_changes(catalog: "Catalog", cursor: str, format: ExportFormat) -> None:
    """Print each song once. Changes that are committed meanwhile follow the next cursor."""
    from genretag.shared.catalog.change_feed import parse_cursor, read_feed_page, read_last_position
    from genretag.shared.catalog.results import read_changed_results
    from genretag.shared.readers.id_set import IdSet

    start, end = parse_cursor(catalog, cursor), read_last_position(catalog)

    def iter_results() -> Iterator[Result]:
        with closing(IdSet()) as printed_ids:
            for position in range(start, end, FEED_PAGE_SIZE):
                ids = read_feed_page(catalog, position, min(FEED_PAGE_SIZE, end - position)).ids
                new_ids = printed_ids.add(ids)
                yield from read_changed_results(catalog, [id for id in ids if id in new_ids])

    WRITERS[format](iter_results())
    log.info("Next cursor: %s", read_feed_page(catalog, end, 0).cursor)
