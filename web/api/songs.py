"""Routes that add songs and read their results."""

from collections import Counter
from typing import Annotated

from fastapi import APIRouter, Query

from genretag.shared.catalog import Priority
from genretag.shared.catalog.genres import read_taxonomy
from genretag.shared.catalog.importer import import_songs
from genretag.shared.catalog.jobs import queue_pending_songs
from genretag.shared.catalog.results import read_results
from genretag.shared.catalog.search import SearchCursor, SearchQuery, search_songs
from genretag.shared.catalog.songs import list_song_numbers
from genretag.shared.errors import GenretagError
from genretag.shared.readers.tables.cells import format_cell
from genretag.shared.result import Status
from genretag.shared.song import Song
from genretag.web.api.jobs import build_enqueue_response
from genretag.web.api.schemas import (
    MAX_SONGS_PER_REQUEST,
    AddSongsRequest,
    AddSongsResponse,
    ResultPage,
    SearchWords,
    SongInput,
    SongResult,
)
from genretag.web.dependencies import ServicesDependency
from genretag.web.path_allowlist import list_allowed_roots, resolve_allowed_audio
from genretag.worker.client import prepare_new_song

router = APIRouter()


@router.post("/songs")
def add_songs(body: AddSongsRequest, services: ServicesDependency) -> AddSongsResponse:
    """Add or update songs, and queue them. If any song is invalid, none is added."""
    catalog, root_map = services.catalog, services.settings.root_map
    roots = list_allowed_roots(catalog, services.extra_roots)
    taxonomy = read_taxonomy(catalog)
    songs = [prepare_new_song(_build_song(item, roots, root_map), taxonomy) for item in body.songs]
    ids = [song.id for song in songs]
    if duplicate_ids := [id for id, count in Counter(ids).items() if count > 1]:
        raise GenretagError(f"The id {duplicate_ids[0][:80]!r} occurs more than once.")
    counts = import_songs(catalog, songs, root_map)
    queued_count = 0
    if body.enqueue:
        priority = Priority.URGENT if body.urgent else Priority.NEW
        queued_count = services.client.publish_batches(queue_pending_songs(catalog, ids, priority))
    enqueue_response = build_enqueue_response(services.client, queued_count)
    return AddSongsResponse(
        ids=ids,
        added=counts.added,
        updated=counts.updated,
        unchanged=counts.unchanged,
        **enqueue_response.model_dump(),
    )


@router.get("/songs/{id:path}")
def read_song(id: str, services: ServicesDependency) -> SongResult:
    """Return one song's result."""
    return SongResult(**services.client.result(id).as_dict())


@router.get("/songs")
def read_songs(
    services: ServicesDependency,
    id: Annotated[
        list[str] | None, Query(max_length=MAX_SONGS_PER_REQUEST, description="Repeatable.")
    ] = None,
    q: SearchWords = "",
    status: Annotated[Status | None, Query(description="Only results with this status.")] = None,
    after: Annotated[int, Query(ge=0, lt=2**62, description="The previous page's `next`.")] = 0,
    limit: Annotated[int, Query(ge=1, le=MAX_SONGS_PER_REQUEST)] = 100,
) -> ResultPage:
    """Return the result of each `id`, or else a page of the results that match `q` and `status`."""
    if id:
        numbers, cursor = services.client.get_song_numbers(id), None
    elif (query := SearchQuery(text=format_cell(q), status=status)) != SearchQuery():
        numbers, end = search_songs(services.catalog, query, SearchCursor(number=after), limit)
        cursor = end.number if end else None
    else:
        numbers = list_song_numbers(services.catalog, after=after, limit=limit)
        cursor = numbers[-1] if len(numbers) == limit else None
    results = read_results(services.catalog, numbers=numbers)
    return ResultPage(songs=[SongResult(**result.as_dict()) for result in results], next=cursor)


def _build_song(item: SongInput, roots: list[str], root_map: dict[str, str]) -> Song:
    fields = {"labels" if name == "genres" else name for name in item.model_fields_set - {"id"}}
    return Song(
        **item.model_dump(exclude={"audio", "genres"}),
        audio=resolve_allowed_audio(roots, item.audio, root_map) if item.audio else None,
        labels=tuple(item.genres or ()),
        given=frozenset(fields),
    )
