"""The routes that list and describe songs to review."""

from typing import Annotated

from fastapi import APIRouter, Query

from genretag.shared.artists import hash_artist
from genretag.shared.catalog.genres import read_taxonomy
from genretag.shared.catalog.history import read_song_history
from genretag.shared.catalog.reservations import release_songs, reserve_songs
from genretag.shared.catalog.results import read_results
from genretag.shared.catalog.review_queues import record_listed_songs
from genretag.shared.catalog.search import SearchCursor, SearchQuery, filter_songs, search_songs
from genretag.shared.catalog.song_summaries import list_artist_songs
from genretag.shared.catalog.songs import find_song_numbers, read_songs
from genretag.shared.location import relocate_audio
from genretag.shared.lyrics.language import normalize_language_code
from genretag.shared.readers.song_columns import normalize_id
from genretag.shared.readers.tables.cells import format_cell
from genretag.shared.review.queues import ReviewQueue
from genretag.shared.taxonomy import compute_genre_key
from genretag.web.api.review_schemas import (
    EditorId,
    LabelEvent,
    RelatedSong,
    ReviewPage,
    ReviewSearch,
    ReviewSong,
    SongDetails,
)
from genretag.web.api.schemas import MAX_SONGS_PER_REQUEST
from genretag.web.dependencies import Services, ServicesDependency
from genretag.web.review_lists import QUEUE_NAMES, ReviewCounts, read_queue_numbers

PAGE_SIZE = 30
QUEUE_PAGE_SIZE = 10

router = APIRouter()


@router.get("/review")
def list_review_songs(
    search: Annotated[ReviewSearch, Query()], services: ServicesDependency
) -> ReviewPage:
    """Return a page of a queue, or of all, labelled (newest first) or failed songs."""
    query = SearchQuery(
        text=format_cell(search.q),
        genre=format_cell(search.genre),
        language=normalize_language_code(format_cell(search.language)) or "",
        artist=format_cell(search.artist),
        reason=search.reason.replace("\0", ""),
        labelled=search.queue == "labelled",
        status="failed" if search.queue == "failed" else None,
    )
    start, catalog = SearchCursor(*map(int, search.after.split("."))), services.catalog
    if search.editor and not start.number:
        release_songs(catalog, search.editor)
    reserved_count = 0
    if search.queue in QUEUE_NAMES:
        if search.queue == ReviewQueue.MISLABELED:
            numbers = services.mislabeled_cache.get_value()
        else:
            numbers = read_queue_numbers(services.client, search.queue)
        numbers = filter_songs(catalog, query, numbers)
        end = start.number + QUEUE_PAGE_SIZE
        if search.editor:
            numbers, has_more, reserved_count = reserve_songs(
                catalog, search.editor, numbers, QUEUE_PAGE_SIZE
            )
        else:
            numbers, has_more = numbers[start.number : end], len(numbers) > end
        cursor = SearchCursor(number=end) if has_more else None
        if search.queue == ReviewQueue.UNCERTAIN:
            record_listed_songs(catalog, numbers)
    else:
        numbers, cursor = search_songs(catalog, query, start, PAGE_SIZE)
        if id_matches := [*find_song_numbers(catalog, [normalize_id(search.q)]).values()]:
            numbers = [number for number in numbers if number not in id_matches]
            numbers = (
                numbers if start.number else filter_songs(catalog, query, id_matches) + numbers
            )
    return ReviewPage(
        songs=_read_review_songs(services, numbers),
        next=f"{cursor.change}.{cursor.number}" if cursor else None,
        reserved_by_others=reserved_count,
    )


@router.delete("/review/reservations", status_code=204)
def release_reservations(editor: EditorId, services: ServicesDependency) -> None:
    """Return the songs that are reserved for `editor` to their queues."""
    release_songs(services.catalog, editor)


@router.get("/review/song")
def read_song_details(id: str, services: ServicesDependency) -> SongDetails:
    """Return a song with its history and its artist's other songs."""
    catalog = services.catalog
    (song,) = _read_review_songs(services, services.client.get_song_numbers([id]))
    related = []
    if song.artist and hash_artist(song.artist):  # "Various Artists" is not one artist
        related = list_artist_songs(catalog, song.artist, MAX_SONGS_PER_REQUEST + 1)
    album_key = compute_genre_key(song.album or "") or None
    return SongDetails(
        song=song,
        history=[LabelEvent(**event._asdict()) for event in read_song_history(catalog, song.id)],
        related=[
            RelatedSong(
                **other._asdict(), same_album=compute_genre_key(other.album or "") == album_key
            )
            for other in related[:MAX_SONGS_PER_REQUEST]
            if other.id != song.id
        ],
        related_complete=len(related) <= MAX_SONGS_PER_REQUEST,
    )


@router.get("/review/counts")
def read_review_counts(services: ServicesDependency) -> ReviewCounts:
    """Return the size of each list, and how many labels are newer than the production model."""
    return services.review_count_cache.get_value()


@router.get("/review/genres")
def list_known_genres(services: ServicesDependency) -> list[str]:
    """Return the genres of the production model, the genre list and the labels."""
    names = services.status_cache.get_value().model_genres + [
        genre.name for genre in read_taxonomy(services.catalog).genres.values()
    ]
    return sorted({compute_genre_key(name): name for name in names}.values(), key=compute_genre_key)


def _read_review_songs(services: Services, numbers: list[int]) -> list[ReviewSong]:
    catalog, root_map = services.catalog, services.settings.root_map
    results = {result.id: result for result in read_results(catalog, numbers=numbers)}
    songs = [
        ReviewSong(
            **results[song.id].as_dict(),
            artist=song.artist,
            title=song.title,
            album=song.album,
            lyrics=song.lyrics,
            audio=relocate_audio(song.audio, root_map).location if song.audio else None,
            has_audio=bool(song.audio),
        )
        for song in read_songs(catalog, numbers=numbers)
        if song.id in results
    ]
    numbers_by_id = find_song_numbers(catalog, [*results])
    songs_by_number = {numbers_by_id.get(song.id): song for song in songs}
    return [songs_by_number[number] for number in numbers if number in songs_by_number]
