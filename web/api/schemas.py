"""The request and response bodies of the API."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from genretag.shared.result import FailureCode, Status
from genretag.shared.song import InputKind

MAX_SONGS_PER_REQUEST = 1000

Author = Annotated[str | None, Field(max_length=200, pattern=r"^[^\x00-\x1f]*$")]
CorrectionGenres = Annotated[
    list[str], Field(description="Primary first. An empty list withdraws the correction.")
]
SearchWords = Annotated[
    str, Field(max_length=200, description="Words of the id, title, artist or album.")
]


class RequestBody(BaseModel):
    """Rejects unknown fields, and accepts numbers for strings such as ids."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


class SongInput(RequestBody):
    """A song to add or update. An omitted field keeps its stored value; null clears it."""

    id: str = Field("", description="By default the audio's location, or a hash of the lyrics.")
    audio: str | None = Field(
        None, description="An absolute path or s3:// address under a known root."
    )
    lyrics: str | None = None
    genres: list[str] | None = Field(None, description="Labels, primary genre first.")
    artist: str | None = None
    title: str | None = None
    album: str | None = None
    isrc: str | None = None
    language: str | None = None


class AddSongsRequest(RequestBody):
    """Songs to add or update."""

    songs: list[SongInput] = Field(min_length=1, max_length=MAX_SONGS_PER_REQUEST)
    enqueue: bool = Field(True, description="Queue the songs that are new or changed.")
    urgent: bool = False


class EnqueueRequest(RequestBody):
    """The songs to queue."""

    ids: list[str] | None = Field(
        None, max_length=MAX_SONGS_PER_REQUEST, description="By default, new and changed songs."
    )
    stale: bool = Field(False, description="Also queue the songs tagged by another version.")
    urgent: bool = False


class RetryRequest(RequestBody):
    """The failed songs to queue."""

    reason: str | None = Field(
        None, description="Only those whose reason contains this text, or with this reason code."
    )


class LabelsRequest(RequestBody):
    """A correction of one song."""

    id: str
    genres: CorrectionGenres
    label_revision: int | None = Field(
        None, description="If the song's revision differs, nothing is saved and the status is 409."
    )
    author: Author = None


class EnqueueResponse(BaseModel):
    """How many songs were queued in the catalog."""

    queued: int
    note: str | None = Field(description="Why the workers could not be notified, or null.")


class AddSongsResponse(EnqueueResponse):
    """The normalized ids, in request order, and the counts of the import."""

    ids: list[str]
    added: int
    updated: int
    unchanged: int


class SongResult(BaseModel):
    """A song's current result."""

    id: str
    status: Status
    genres: list[str] = Field(description="The labels if there are any, otherwise the prediction.")
    source: Literal["people", "model"]
    predicted: list[str]
    labels: list[str]
    scores: dict[str, float] | None
    used: list[InputKind]
    language: str | None
    model: str | None
    reason: str | None
    reason_code: FailureCode | None = Field(description="A stable identifier for `reason`.")
    label_revision: int | None = Field(description="Increases with each event of its labels.")
    raw_scores: dict[str, float] | None = Field(description="The scores before context.")
    context: dict[str, int] | None = Field(
        description="How many other songs and labels of the artist and album counted."
    )


class ChangedSong(SongResult):
    """A song's current result, or a placeholder with status `removed`."""

    status: Status | Literal["removed"]  # type: ignore[assignment]


class ChangePage(BaseModel):
    """One page of the change feed."""

    songs: list[ChangedSong]
    cursor: str = Field(description="The `since` of the next request.")
    more: bool = Field(description="Whether further changes are already available.")


class ResultPage(BaseModel):
    """One page of results. With `q`, it can be empty even if later pages are not."""

    songs: list[SongResult]
    next: int | None = Field(description="The `after` of the next page; null on the last.")


class ErrorResponse(BaseModel):
    """The body of a response with status 400 or higher."""

    detail: str


class Prediction(SongResult):
    """A result, with each genre's score in the windows that begin at `starts`, in seconds."""

    starts: list[float]
    taggram: dict[str, list[float]]
