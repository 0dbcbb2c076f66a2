"""`genretag conflicts`."""

from genretag.cli.options import JsonFlag, read_settings
from genretag.cli.terminal import log, print_json, print_table


def list_conflicts(as_json: JsonFlag = False) -> None:
    """List the songs whose labels disagree with a value entered in their connected source."""
    from genretag.shared.catalog import Catalog
    from genretag.shared.catalog.conflicts import iter_conflicts

    with Catalog(read_settings().catalog_url, create=False) as catalog:
        conflicts = list(iter_conflicts(catalog))
    if as_json:
        print_json([conflict._asdict() for conflict in conflicts])
    elif conflicts:
        rows = (
            (
                conflict.id,
                conflict.source,
                "; ".join(conflict.source_labels),
                "; ".join(conflict.catalog_labels),
                "source" if conflict.source_wins else "catalog",
            )
            for conflict in conflicts
        )
        print_table([("song", "source", "in the source", "in the catalog", "in effect"), *rows])
    else:
        log.info("There are no conflicts.")
