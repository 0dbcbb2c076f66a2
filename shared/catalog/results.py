"""Operations that read results."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import func, select

from genretag.shared.catalog.database import Catalog
from genretag.shared.catalog.filters import (
    ALL_RESULTS,
    SCORED_STATUSES,
    ResultFilter,
    build_result_conditions,
)
from genretag.shared.catalog.json_columns import decode_context, decode_list, decode_scores
from genretag.shared.catalog.pagination import iter_song_rows
from genretag.shared.catalog.schema import results, songs
from genretag.shared.catalog.songs import find_song_numbers
from genretag.shared.labels import resolve_genres
from genretag.shared.result import FailureCode, Result, Status


class SourceSongGenres(NamedTuple):
    """The current genres of a connected source's song."""

    number: int
    id: str
    label_revision: int
    row_key: str | None
    """Its key in the external table, as JSON."""
    genres: tuple[str, ...] | None
    """None if the song has no labels, and its tagging is pending or has failed."""
    is_prediction: bool


def read_results(
    catalog: Catalog,
    result_filter: ResultFilter = ALL_RESULTS,
    *,
    numbers: Sequence[int] | None = None,
) -> Iterator[Result]:
    """Yield a result for each song matching `result_filter` and `numbers`, in import order.

    A song that is new or has changed is `pending`; a changed song keeps its previous prediction.
    """
    query = select(
        *songs.c["id", "labels", "label_revision"],
        *results.c["status", "predicted", "scores", "used", "model", "reason", "reason_code"],
        *results.c["raw_scores", "context"],
        func.coalesce(songs.c.language, results.c.language).label("language"),
    ).where(*build_result_conditions(catalog.dialect, result_filter))
    for row in iter_song_rows(catalog, query, numbers):
        status: Status = row.status or "pending"
        reason = None if status == "pending" else row.reason
        scores = decode_scores(row.scores) if row.scores else None
        yield Result(
            id=row.id,
            status=status,
            predicted=decode_list(row.predicted),
            labels=decode_list(row.labels),
            scores=scores,
            used=decode_list(row.used),
            language=row.language,
            model=row.model,
            reason=reason,
            reason_code=FailureCode(row.reason_code) if reason and row.reason_code else None,
            label_revision=row.label_revision,
            raw_scores=decode_scores(row.raw_scores) if row.raw_scores else scores,
            context=decode_context(row.context),
        )


def read_changed_results(catalog: Catalog, ids: Sequence[str]) -> list[Result]:
    """Return the result of each of `ids`, in order. An id without a song has status `removed`."""
    numbers = [*find_song_numbers(catalog, ids).values()]
    results_by_id = {result.id: result for result in read_results(catalog, numbers=numbers)}
    return [results_by_id.get(id) or Result(id, "removed") for id in ids]


def count_results(catalog: Catalog, result_filter: ResultFilter = ALL_RESULTS) -> int:
    """Count the stored results that match `result_filter`."""
    conditions = build_result_conditions(catalog.dialect, result_filter)
    return int(catalog.fetch_scalar(select(func.count()).select_from(results).where(*conditions)))


def read_source_genres(
    catalog: Catalog, source_number: int, *, numbers: Sequence[int] | None = None
) -> Iterator[SourceSongGenres]:
    """Yield the genres of a connected source's songs; only of `numbers`, if given."""
    query = select(
        *songs.c["number", "id", "label_revision", "row_key", "labels"],
        *results.c["status", "predicted"],
    )
    for row in iter_song_rows(catalog, query.where(songs.c.source == source_number), numbers):
        labels = row.labels
        genres = resolve_genres(decode_list(labels), decode_list(row.predicted))
        yield SourceSongGenres(
            number=row.number,
            id=row.id,
            label_revision=row.label_revision,
            row_key=row.row_key,
            genres=genres if labels or row.status in SCORED_STATUSES else None,
            is_prediction=not labels,
        )
