"""The routes that save, list and undo editors' corrections."""

import logging
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, BackgroundTasks, Path, Query, Request
from fastapi.responses import JSONResponse

from genretag.shared.catalog import Catalog
from genretag.shared.catalog.context import count_siblings, refresh_context, refresh_siblings
from genretag.shared.catalog.history import get_change, list_changes, read_song_history
from genretag.shared.catalog.label_edits import correct_labels, undo_change
from genretag.shared.catalog.label_events import Change, ChangeKind
from genretag.shared.catalog.results import read_results
from genretag.shared.catalog.songs import get_song_numbers
from genretag.shared.errors import GenretagError, LabelRevisionError, UnavailableError
from genretag.shared.readers.song_columns import normalize_id, parse_correction
from genretag.web.api.review_schemas import (
    HistoryEntry,
    ReviewConflict,
    ReviewRequest,
    ReviewResponse,
    UndoRequest,
)
from genretag.web.api.schemas import LabelsRequest, SongResult
from genretag.web.dependencies import Services, ServicesDependency
from genretag.worker.connectors.write_back import write_back_recent

log = logging.getLogger(__name__)

MAX_SIBLINGS = 1500  # more are recomputed after the response

router = APIRouter()


@router.put("/labels", responses={409: {"description": "The current labels and their revision."}})
def set_labels(
    body: LabelsRequest,
    request: Request,
    services: ServicesDependency,
    background_tasks: BackgroundTasks,
) -> SongResult:
    """Correct a song's labels. They take effect immediately, and are used in the next training."""
    id, labels = normalize_id(body.id), parse_correction(body.genres)
    numbers = get_song_numbers(services.catalog, [id])
    change = _build_change(request, [id], body.author)
    revisions = {} if body.label_revision is None else {id: body.label_revision}
    correct_labels(services.catalog, numbers, labels, change, expected_revisions=revisions)
    background_tasks.add_task(_propagate_labels, services, numbers)
    return SongResult(**services.client.result(id).as_dict())


@router.post(
    "/review/labels",
    response_model=ReviewResponse,
    responses={409: {"model": ReviewConflict, "description": "A song's revision differs."}},
)
def save_review(
    body: ReviewRequest,
    request: Request,
    services: ServicesDependency,
    background_tasks: BackgroundTasks,
) -> ReviewResponse | JSONResponse:
    """Correct several songs as one change. Repeating a request that succeeded changes nothing."""
    catalog, labels = services.catalog, parse_correction(body.genres)
    revisions = {normalize_id(song.id): song.label_revision for song in body.songs}
    numbers = get_song_numbers(catalog, [*revisions])
    change = _build_change(request, [*revisions], body.author)
    previous = {song.id: song for song in _read_song_results(catalog, numbers)}
    with suppress(LabelRevisionError):  # reported below
        correct_labels(catalog, numbers, labels, change, expected_revisions=revisions)
        siblings = []
        if is_deferred := count_siblings(catalog, numbers, MAX_SIBLINGS + 1) > MAX_SIBLINGS:
            background_tasks.add_task(_propagate_labels, services, numbers)
        else:
            siblings = [song for song in refresh_siblings(catalog, numbers) if song.is_retagged]
            all_numbers = [*numbers, *(song.number for song in siblings)]
            background_tasks.add_task(_write_back_songs, services, all_numbers)
        songs = _read_song_results(catalog, numbers)
        changed_ids = [song.id for song in songs if song.labels != previous[song.id].labels]
        changed_ids += (song.id for song in siblings if song.id not in previous)
        return ReviewResponse(
            change=change.number, changed_ids=changed_ids, songs=songs, siblings_pending=is_deferred
        )

    songs = _read_song_results(catalog, numbers)
    outdated = [song for song in songs if song.label_revision != revisions[song.id]]
    events = [next(iter(read_song_history(catalog, song.id)), None) for song in outdated]
    if events[0] and all(  # the client did not receive the response to its first attempt
        event
        and event.label_revision == revisions[song.id] + 1
        and (event.subject, event.author) == (change.subject, change.author)
        and (event.genres or ()) == labels
        for song, event in zip(outdated, events, strict=True)
    ):
        changed_ids = [song.id for song in outdated]
        return ReviewResponse(change=events[0].change, changed_ids=changed_ids, songs=songs)
    conflict = ReviewConflict(
        detail=f"The labels of song {outdated[0].id!r} have changed.",
        songs=outdated,
        author=events[0].author if events[0] else None,
    )
    return JSONResponse(conflict.model_dump(mode="json"), 409)


@router.get("/history")
def read_history(
    services: ServicesDependency, limit: Annotated[int, Query(ge=1, le=1000)] = 100
) -> list[HistoryEntry]:
    """Return the last changes of labels, newest first."""
    return [HistoryEntry(**record._asdict()) for record in list_changes(services.catalog, limit)]


@router.post("/history/{change}/undo")
def undo_history_entry(
    change: Annotated[int, Path(ge=0)],
    body: UndoRequest,
    services: ServicesDependency,
    background_tasks: BackgroundTasks,
) -> HistoryEntry:
    """Revert a change unless it is undone, and return it. Later changes keep their effect."""
    try:
        undo_change(services.catalog, change, body.author)
    except GenretagError as error:
        if (
            isinstance(error, UnavailableError)
            or not get_change(services.catalog, change).undone_by
        ):
            raise
    background_tasks.add_task(_propagate_labels, services, None)
    return HistoryEntry(**get_change(services.catalog, change)._asdict())


def _build_change(request: Request, ids: list[str], author: str | None) -> Change:
    kind = ChangeKind.REVIEW if "origin" in request.headers else ChangeKind.API  # set by browsers
    suffix = f" and {len(ids) - 1} more" if len(ids) > 1 else ""
    return Change(kind, f"song {ids[0]}{suffix}", author)


def _read_song_results(catalog: Catalog, numbers: list[int]) -> list[SongResult]:
    return [SongResult(**result.as_dict()) for result in read_results(catalog, numbers=numbers)]


def _propagate_labels(services: Services, numbers: list[int] | None) -> None:
    """Update the siblings of the songs `numbers`, or of any changed song, and write them back."""
    try:
        if numbers is None:
            refresh_context(services.catalog)
        else:
            siblings = refresh_siblings(services.catalog, numbers)
            numbers = [*numbers, *(song.number for song in siblings if song.is_retagged)]
    except GenretagError as error:  # the next recomputation includes these artists
        log.warning("%s", error)
    _write_back_songs(services, numbers)


def _write_back_songs(services: Services, numbers: list[int] | None) -> None:
    try:
        write_back_recent(services.settings, services.catalog, numbers, wait_for_lease=False)
    except GenretagError as error:  # the next sync writes the correction
        log.warning("%s", error)
