"""Maps the columns of a song table to `Song` fields, and parses its rows."""

import functools
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from genretag.shared.csv_escaping import unescape_cell
from genretag.shared.errors import GenretagError
from genretag.shared.genre_cells import unescape_entities
from genretag.shared.labels import Labels
from genretag.shared.lyrics.language import normalize_language_code
from genretag.shared.readers.audio_paths import AudioPathResolver
from genretag.shared.readers.options import DEFAULT_OPTIONS, SourceOptions
from genretag.shared.readers.records import RecordError
from genretag.shared.readers.tables.cells import format_cell
from genretag.shared.readers.tables.column_mapping import ColumnMapping, format_header
from genretag.shared.song import ALL_FIELDS, ExportedRow, Song
from genretag.shared.taxonomy import compute_genre_key, parse_genres

COLUMN_ALIASES = {
    "id": "id song_id track_id código รหัส รหัสเพลง",
    "audio": "audio audio_path audio_file file_path path audio_url file filename "
    "arquivo caminho ไฟล์ audio_file_name file_location full_path nome_do_arquivo ชื่อไฟล์",
    "lyrics": "lyrics lyric letra letras เนื้อเพลง เนื้อร้อง track_lyrics song_lyrics",
    "genres": "genres genre gêneros gênero แนวเพลง track_genres track_genre song_genres song_genre "
    "primary_genre track_primary_genre main_genre genre_1 genre_names genre_name "
    "track_genre_top genre_top music_genre gênero_musical gênero_principal gênero_primário "
    "estilo_musical ประเภทเพลง release_genre album_genres album_genre artist_genres",
    "artist": "artist artists artist_name artista ศิลปิน artist_names track_artist track_artists "
    "primary_artist primary_artists main_artist performer artistas artista_principal intérprete "
    "ชื่อศิลปิน album_artist",
    "title": "title song_title track_title song_name track_name título ชื่อเพลง song name "
    "título_da_faixa nome_da_música nome",
    "language": "language lang idioma ภาษา audio_language lyrics_language track_language",
    "album": "album album_title album_name álbum อัลบั้ม release_title release_name",
    "isrc": "isrc isrc_code track_isrc código_isrc",
}
AUXILIARY_COLUMN_ALIASES = {
    "location": "location localização local ตำแหน่ง ตำแหน่งที่ตั้ง",
    "external_id": "persistent_id track_uri spotify_uri spotify_track_id spotify_id apple_id uri",
    "second_genres": "secondary_genre secondary_genres track_secondary_genre genre_2 "
    "gênero_secundário",
    "third_genres": "tertiary_genre genre_3 subgenre subgenres subgênero",
    "release": "upc ean upc/ean ean/upc upc_code barcode catalog_number",
}
"""Columns of library exports and distributors' sheets that supplement a field."""
_SUPPLEMENTED_FIELDS = {
    "location": "audio",
    "external_id": "id",
    "second_genres": "genres",
    "third_genres": "genres",
    "release": "id",
}
_DISTRIBUTOR_HEADER_KEYS = {"primaryartist", "primarygenre", "releasetitle"}
_DATABASE_NULL = "\\N"
_FILE_NAME_PATTERN = re.compile(r"\.[A-Za-z][A-Za-z0-9]{1,3}\Z")
_EXPORT_COLUMNS = {
    name: name for name in ("labels", "predicted", "source", "model", "label_revision")
}
_REVISION_PATTERN = re.compile(r"([0-9]{1,9})(?:[.,]0+)?")
_SCIENTIFIC_NOTATION_PATTERN = re.compile(r"\d(?:[.,]\d+)?[Ee]\+\d\d")


class SongColumnMapping(ColumnMapping[Song]):
    """Parses table rows as songs. By default, relative audio paths are resolved against `base`."""

    def __init__(self, base: str, options: SourceOptions = DEFAULT_OPTIONS) -> None:
        check_field_names(options.columns)
        auxiliary_aliases = {
            column: aliases
            for column, aliases in AUXILIARY_COLUMN_ALIASES.items()
            if _SUPPLEMENTED_FIELDS[column] not in options.columns
        }
        super().__init__(COLUMN_ALIASES | auxiliary_aliases | _EXPORT_COLUMNS, options)
        self._resolver = AudioPathResolver(base, options.audio_root)

    def _select_columns(self, header: Sequence[object]) -> dict[str, int]:
        """Return the index of each column to read. `isrc_id` is an ISRC that serves as the id."""
        indices = self.find_column_indices(header)
        is_distributor_sheet = indices.pop("release", None) is not None or any(
            compute_genre_key(str(name)[:40]) in _DISTRIBUTOR_HEADER_KEYS for name in header
        )
        if "audio" in indices:
            indices.pop("location", None)
        if "genres" not in indices:
            indices.pop("second_genres", None)
            indices.pop("third_genres", None)
        if "id" in indices:
            indices.pop("external_id", None)
        elif (
            "isrc" in indices
            and "id" not in self.options.columns
            and (is_distributor_sheet or not indices.keys() & {"audio", "location", "lyrics"})
        ):
            indices["isrc_id"] = indices["isrc"]
        return indices

    def build_row_parser(
        self, header: Sequence[object], *, escaped: bool = False
    ) -> Callable[[Sequence[Any]], Song | RecordError]:
        """Return a parser of song rows. From an export, it reads only the id and the labels."""
        indices = self._select_columns(header)
        if is_export := bool(indices.keys() & {"predicted", "label_revision"}):
            export_columns = {"id", "genres", *_EXPORT_COLUMNS}
            if "predicted" in indices:
                indices = {name: i for name, i in indices.items() if name in export_columns}
        elif indices.keys() >= {"genres", "labels"}:
            raise GenretagError(
                "columns `genres` and `labels` are both present; remove one of them"
            )
        if not indices.keys() & {"id", "audio", "lyrics", "location", "isrc_id", "external_id"}:
            if not indices:
                raise GenretagError(
                    "no column named `id`, `audio` or `lyrics`; add a header row, or name the "
                    f"columns with --map FIELD=COLUMN (the first row has: {format_header(header)})"
                )
            raise GenretagError(
                "no column identifies the songs; add --map id=COLUMN, audio=COLUMN or "
                f"lyrics=COLUMN with one of: {format_header(header)}"
            )
        fields = _SUPPLEMENTED_FIELDS | {"isrc_id": "id", "external_id": "fallback id"}
        self.record_usage(header, {})
        for column, index in indices.items():
            if is_export or column not in ("source", "model"):
                self.record_usage(header, {fields.get(column, column): index})

        @functools.cache
        def list_fields(column_count: int) -> frozenset[str]:
            names = (name for name, index in indices.items() if index < column_count)
            return ALL_FIELDS.intersection("labels" if n == "genres" else n for n in names)

        def parse_row(row: Sequence[Any]) -> Song | RecordError:
            cells = {
                column: "" if row[index] == _DATABASE_NULL else format_cell(row[index])
                for column, index in indices.items()
                if index < len(row)
            }
            if escaped and is_export:
                cells = {column: unescape_cell(text) for column, text in cells.items()}
            given_fields = list_fields(len(row))
            if len(row) == 1 < len(header) and not given_fields:
                return RecordError(
                    "the row has a single cell, so it is treated as a comment",
                    is_not_a_song=True,
                )
            if _SCIENTIFIC_NOTATION_PATTERN.fullmatch(id := cells.get("id", "")):
                return RecordError(
                    f"a spreadsheet rounded the id to {id}; format that column as text"
                )
            audio, exported_row = cells.get("audio"), None
            # A column named `location` holds a place as often as a path.
            if not audio and _FILE_NAME_PATTERN.search(location := cells.get("location", "")):
                audio, given_fields = location, given_fields | {"audio"}
            id = id or _normalize_isrc(cells.get("isrc_id", ""))
            if not (id or audio or cells.get("lyrics")):
                id = cells.get("external_id", "")
            if is_export or cells.get("source") == "model":
                exported_row = _parse_exported_row(cells)
                labels = _select_exported_labels(exported_row)
            else:
                labels = parse_genres(cells.get("genres") or cells.get("labels", ""))
                for column in "second_genres", "third_genres":
                    if cell := cells.get(column):
                        labels = parse_genres(";".join((*labels, *parse_genres(cell), "")))
            return Song(
                id=unicodedata.normalize("NFC", id),
                audio=self._resolver.resolve_path(audio) if audio else None,
                lyrics=cells.get("lyrics") or None,
                labels=labels,
                artist=unescape_entities(cells.get("artist", "")) or None,
                title=unescape_entities(cells.get("title", "")) or None,
                language=normalize_language_code(cells.get("language", "")),
                given=given_fields,
                album=unescape_entities(cells.get("album", "")) or None,
                isrc=cells.get("isrc") or None,
                exported_row=exported_row,
            )

        return parse_row


def check_field_names(names: Iterable[str]) -> None:
    """Raise `GenretagError` if one of `names`, the left sides of `--map`, is not a song field."""
    if unknown_fields := {*names} - COLUMN_ALIASES.keys():
        raise GenretagError(
            f"There is no field {min(unknown_fields)!r}. Available: {', '.join(COLUMN_ALIASES)}."
        )


def _normalize_isrc(cell: str) -> str:
    """Return the ISRC in `cell` without separators; empty for a placeholder such as `TBD`."""
    code = cell and re.sub(r"[\s.-]", "", cell).upper()
    return code if any(character in "123456789" for character in code) else ""


def _parse_exported_row(cells: dict[str, str]) -> ExportedRow:
    def parse_list(column: str) -> Labels | None:
        # An export separates genres with semicolons only, and a genre may contain a comma.
        return parse_genres(f"{cells[column]};") if column in cells else None

    revision = _REVISION_PATTERN.fullmatch(cells.get("label_revision", ""))
    return ExportedRow(
        labels=parse_list("labels"),
        genres=parse_list("genres"),
        predicted=parse_list("predicted"),
        source=cells.get("source", "").lower() or None,
        model=cells.get("model") or None,
        label_revision=int(revision[1]) if revision else None,
    )


def _select_exported_labels(row: ExportedRow) -> Labels:
    """Return the labels that `row` shows without the catalog's history: never a prediction."""
    if row.labels or not row.genres:
        return row.labels or ()
    if row.predicted is None:
        return row.genres if row.source == "people" else ()
    genre_keys, predicted_keys = (
        [*map(compute_genre_key, genres)] for genres in (row.genres, row.predicted)
    )
    return row.genres if genre_keys != predicted_keys else ()


def parse_correction(genres: str | Sequence[str]) -> Labels:
    """Return the labels that an editor entered. Raise `GenretagError` if they are invalid."""
    text = format_cell(genres)
    song = Song("correction", labels=parse_genres(text))
    if error := song.get_validation_error():
        raise GenretagError(f"Cannot label the song: {error}.")
    if (text or (genres and not isinstance(genres, str))) and not song.labels:
        raise GenretagError("`genres` contains only placeholders, such as 'unknown'.")
    return song.labels


def normalize_id(id: object) -> str:
    """Return `id` as the catalog stores it."""
    return unicodedata.normalize("NFC", format_cell(id))


def normalize_song(song: Song) -> Song:
    """Normalize the fields of `song` in place, as table cells are normalized, and return it."""
    for field in ("lyrics", "artist", "title", "album", "isrc"):
        setattr(song, field, format_cell(getattr(song, field)) or None)
    song.id = normalize_id(song.id)
    song.labels = parse_genres(format_cell(song.labels))
    song.language = normalize_language_code(format_cell(song.language))
    return song
