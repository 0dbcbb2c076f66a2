"""`genretag review`."""

import csv
import sys
from enum import StrEnum, auto
from typing import Annotated, Any

import typer

from genretag.cli.formats.delimited import format_row
from genretag.cli.formats.json_lines import encode_json
from genretag.cli.options import read_settings
from genretag.cli.terminal import log, print_table
from genretag.shared.review.queues import MAX_QUEUE_LENGTH, ReviewQueue, read_review_queue

TABLE_COLUMNS = ("id", "artist", "title", "predicted", "labels")


class ReviewFormat(StrEnum):
    """The formats of `review`."""

    TABLE = auto()
    CSV = auto()
    JSONL = auto()


def list_review_queue(
    limit: Annotated[int, typer.Option(metavar="N", min=1, max=MAX_QUEUE_LENGTH)] = 20,
    queue: Annotated[ReviewQueue, typer.Option(case_sensitive=False)] = ReviewQueue.UNCERTAIN,
    format: Annotated[ReviewFormat, typer.Option(case_sensitive=False)] = ReviewFormat.TABLE,
) -> None:
    """List the songs to review next, in priority order."""
    from genretag.shared.catalog import Catalog
    from genretag.shared.catalog.context import refresh_context
    from genretag.shared.catalog.results import read_results
    from genretag.shared.catalog.review_queues import record_listed_songs
    from genretag.shared.catalog.songs import find_song_numbers, read_songs

    settings = read_settings()
    with Catalog(settings.catalog_url, create=False) as catalog:
        refresh_context(catalog)
        numbers = read_review_queue(settings, catalog, queue, limit)
        if queue == ReviewQueue.UNCERTAIN:
            record_listed_songs(catalog, numbers)
        names = {
            song.id: {"artist": song.artist, "title": song.title, "album": song.album}
            for song in read_songs(catalog, numbers=numbers)
        }
        results = {result.id: result for result in read_results(catalog, numbers=numbers)}
        ids = {number: id for id, number in find_song_numbers(catalog, [*names]).items()}
    rows: list[dict[str, Any]] = [
        {"id": id} | names[id] | results[id].as_dict()
        for number in numbers
        if (id := ids.get(number, "")) in results
    ]
    if not rows:
        log.info("The queue `%s` is empty.", queue)
    elif format == ReviewFormat.JSONL:
        print(*map(encode_json, rows), sep="\n")
    elif format == ReviewFormat.CSV:
        csv.writer(sys.stdout).writerows([rows[0], *map(format_row, rows)])
    else:
        rows = [row | {key: ", ".join(row[key]) for key in ("predicted", "labels")} for row in rows]
        print_table([TABLE_COLUMNS, *([row[key] for key in TABLE_COLUMNS] for row in rows)])
