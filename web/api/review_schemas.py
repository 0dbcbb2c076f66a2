"""The parameters and bodies of the routes for reviewing songs and their history."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import BaseModel, Field

from genretag.web.api.schemas import (
    MAX_SONGS_PER_REQUEST,
    Author,
    CorrectionGenres,
    RequestBody,
    SearchWords,
    SongResult,
)
from genretag.web.review_lists import LIST_NAMES

EditorId = Annotated[
    str,
    Field(
        max_length=64,
        pattern=r"^[^\x00]*$",
        description="A client id, for which a queue's songs are reserved.",
    ),
]


class ReviewSearch(BaseModel):
    """A list, the filters on it, and a position in it."""

    queue: str = Field(LIST_NAMES[0], pattern=f"^({'|'.join(LIST_NAMES)})$")
    q: SearchWords = ""
    artist: str = Field("", max_length=200, description="A prefix of the name.")
    genre: str = Field("", max_length=200)
    language: str = Field("", max_length=200)
    reason: str = Field("", max_length=2000, description="A key of `failures` in the status.")
    editor: EditorId = ""
    after: str = Field(
        "0.0", pattern=r"^[0-9]{1,15}\.[0-9]{1,15}$", description="The previous page's `next`."
    )


class ReviewSong(SongResult):
    """A result, with the song's metadata."""

    artist: str | None
    title: str | None
    album: str | None
    lyrics: str | None
    audio: str | None = Field(description="The path or s3:// address.")
    has_audio: bool


class ReviewPage(BaseModel):
    """One page of a search. It can be empty even if later pages are not."""

    songs: list[ReviewSong]
    next: str | None = Field(description="The `after` of the next page; null on the last.")
    reserved_by_others: int = Field(description="Songs that were omitted for this `editor`.")


class RelatedSong(BaseModel):
    """Another song of the same artist."""

    id: str
    title: str | None
    album: str | None
    same_album: bool
    labels: Sequence[str]
    predicted: Sequence[str]
    label_revision: int


class ChangeSummary(BaseModel):
    """One import, sync, save or undo."""

    change: int
    created_at: float
    kind: str
    subject: str | None
    author: str | None


class HistoryEntry(ChangeSummary):
    """A change, with its size and its relation to undos."""

    event_count: int
    undoes: int | None
    undone_by: int | None


class LabelEvent(ChangeSummary):
    """A change's effect on one song."""

    label_revision: int
    origin: str
    genres: Sequence[str] | None = Field(description="Null for a withdrawal or an undo.")
    labels: Sequence[str] = Field(description="The song's labels after the event.")


class SongDetails(BaseModel):
    """A song, its label events from the newest, and its artist's other songs."""

    song: ReviewSong
    history: list[LabelEvent]
    related: list[RelatedSong]
    related_complete: bool = Field(description="False if the artist has over 1,000 songs.")


class SongRevision(RequestBody):
    """A song, and the revision of its labels that the editor saw."""

    id: str
    label_revision: int


class ReviewRequest(RequestBody):
    """One correction of several songs."""

    songs: list[SongRevision] = Field(min_length=1, max_length=MAX_SONGS_PER_REQUEST)
    genres: CorrectionGenres
    author: Author = None


class UndoRequest(RequestBody):
    """The author of an undo."""

    author: Author = None


class ReviewResponse(BaseModel):
    """A saved correction."""

    change: int | None = Field(description="Null if the songs already had this correction.")
    changed_ids: list[str] = Field(description="The songs whose labels or predictions it changed.")
    songs: list[SongResult]
    siblings_pending: bool = Field(
        default=False,
        description="Whether the artist is so large that its other songs change later.",
    )


class ReviewConflict(BaseModel):
    """The songs whose revision differs. Nothing was saved."""

    detail: str
    songs: list[SongResult]
    author: str | None = Field(description="Of the first song's last event.")
