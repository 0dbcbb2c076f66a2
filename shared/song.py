"""The `Song` input type and its size limits."""

import unicodedata
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal, NamedTuple

from genretag.shared.hashing import compute_digest
from genretag.shared.location import Audio

InputKind = Literal["audio", "lyrics"]

ALL_FIELDS = frozenset(
    {"audio", "lyrics", "labels", "artist", "title", "language", "album", "isrc"}
)

MAX_ID_BYTES = 2000
MAX_LYRICS_CHARACTERS = 100_000
MAX_NAME_CHARACTERS = 4000
MAX_LANGUAGE_CHARACTERS = 100
MAX_LABELS = 100
MAX_LABEL_CHARACTERS = 200
MAX_AUDIO_BYTES = 20 * 10**9


class Embedding(NamedTuple):
    """The serialized output of a model's audio encoders, valid for any model with the same key."""

    key: str
    data: bytes


class ExportedRow(NamedTuple):
    """The cells of an imported export that show whether it was edited. None: no such column."""

    labels: tuple[str, ...] | None
    genres: tuple[str, ...] | None
    predicted: tuple[str, ...] | None
    source: str | None
    model: str | None
    label_revision: int | None


@dataclass(slots=True)
class Song:
    """A song to import or tag. `id` defaults to the audio location, or to a hash of the lyrics."""

    id: str = ""
    audio: Audio | None = None
    lyrics: str | None = None
    labels: tuple[str, ...] = ()
    artist: str | None = None
    title: str | None = None
    language: str | None = None
    embeddings: dict[str, bytes] = field(default_factory=dict)
    """The `data` of each stored `Embedding`, by its `key`."""
    given: frozenset[str] = ALL_FIELDS
    """The fields that the source supplies. An import preserves the stored values of the others."""
    _: KW_ONLY
    album: str | None = None
    isrc: str | None = None
    file_signature: str | None = field(default=None, compare=False)
    """For a song read from files, a hash of their signatures, by which a rescan skips them."""
    is_unchanged: bool = field(default=False, compare=False)
    """Whether its reader skipped its files or row, which the catalog already has."""
    row_key: str | None = field(default=None, compare=False)
    """For a row of a connected table, its key as JSON."""
    row_digest: str | None = field(default=None, compare=False)
    """For a row of a connected table, a hash of its cells, by which the next sync skips it."""
    write_back_cell: str | None = field(default=None, compare=False)
    """For a row of a connected table with write-back, the text of its write-back column."""
    content_hash: str | None = field(default=None, compare=False)
    """For a song of a connected source, a hash that identifies its file under any name."""
    exported_row: ExportedRow | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        if not self.id and self.audio:
            self.id = unicodedata.normalize("NFC", self.audio.location)
        elif not self.id and self.lyrics:
            words = unicodedata.normalize("NFKC", self.lyrics).split()
            self.id = f"lyrics-{compute_digest(' '.join(words))}"

    def get_validation_error(self) -> str | None:
        """Return the reason that the catalog cannot store this song, or `None` if it is valid."""
        try:
            encoded_id = self.id.encode()
        except UnicodeEncodeError:
            return "the id is not valid UTF-8; rename the file"
        if not encoded_id:
            return "the song has no id, audio or lyrics"
        if len(encoded_id) > MAX_ID_BYTES:
            return f"the id is longer than {MAX_ID_BYTES:,} bytes"
        if self.lyrics and len(self.lyrics) > MAX_LYRICS_CHARACTERS:
            return f"the lyrics are longer than {MAX_LYRICS_CHARACTERS:,} characters"
        for name in self.artist, self.title, self.album, self.isrc, self.audio and self.audio.key:
            if name and len(name) > MAX_NAME_CHARACTERS:
                return (
                    "the artist, title, album, ISRC or path is longer than "
                    f"{MAX_NAME_CHARACTERS:,} characters"
                )
        if self.language and len(self.language) > MAX_LANGUAGE_CHARACTERS:
            return f"the language is longer than {MAX_LANGUAGE_CHARACTERS} characters"
        if len(self.labels) > MAX_LABELS:
            return f"the song has more than {MAX_LABELS} genres"
        if self.labels and max(map(len, self.labels)) > MAX_LABEL_CHARACTERS:
            return f"a genre is longer than {MAX_LABEL_CHARACTERS} characters"
        return None
