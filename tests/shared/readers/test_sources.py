"""Reading songs from delimited tables, JSON Lines, directories and S3 prefixes."""

import json
import os
import unicodedata

import pytest

from genretag.shared.errors import GenretagError
from genretag.shared.taxonomy import compute_genre_key, find_common_spellings, parse_genres
from tests.shared.readers.table_files import (
    BRAZILIAN_ROWS,
    HEADER,
    THAI_ROWS,
    assert_table_contains,
    format_csv,
    read_with_errors,
    write_text_file,
)


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize(
    ("rows", "encoding"),
    [(THAI_ROWS, encoding) for encoding in ("utf-8", "utf-16", "cp874")]
    + [(BRAZILIAN_ROWS, encoding) for encoding in ("utf-8-sig", "cp1252")],
)
def test_encoding_and_delimiter_are_detected(tmp_path, rows, encoding, delimiter):
    assert_table_contains(
        write_text_file(tmp_path / "t.CSV", format_csv([HEADER, *rows], delimiter), encoding), rows
    )


def test_header_aliases_are_recognized_and_title_and_blank_rows_are_skipped(tmp_path):
    header = [" Track ID", "PATH", "Artista", "Genre ", "Letra", "Label"]
    rows = [
        ["Catálogo 2026"],
        [],
        header,
        BRAZILIAN_ROWS[0],
        [""] * 6,
        header,
        BRAZILIAN_ROWS[1],
        [],
    ]
    assert_table_contains(
        write_text_file(tmp_path / "t.txt", "sep=;\n" + format_csv(rows, ";")), BRAZILIAN_ROWS
    )


def test_json_lines_accept_typed_values_and_blank_lines(tmp_path):
    objects = [dict(zip(HEADER, row, strict=True)) for row in THAI_ROWS]
    objects[0]["genres"], objects[1]["id"], objects[1]["audio"] = ["ลูกทุ่ง", "R&B"], 8, None
    assert_table_contains(
        write_text_file(tmp_path / "t.jsonl", "\n\n".join(map(json.dumps, objects))), THAI_ROWS
    )


def test_encoding_sample_may_end_inside_a_multibyte_character(tmp_path):
    for offset in range(3):
        rows = [
            ["id", "lyrics"],
            ["x" * (offset + 1), "a"],
            *([i, "ฝนตก" * 500] for i in range(200)),
        ]
        assert (
            read_with_errors(write_text_file(tmp_path / "t.csv", format_csv(rows)))[0][-1].lyrics
            == "ฝนตก" * 500
        )


def test_bad_rows_are_named_by_line_and_the_rest_read_with_errors(tmp_path):
    text = 'id,title,lyrics\n1,a,"x\ny"\n2,b,c,d\n1,again,z\n,only a title,\n'
    text += f'3,"a"b,c\n4,d,{"x" * 100_001}\n5,e,f\n'
    songs, errors = read_with_errors(write_text_file(tmp_path / "t.csv", text))
    assert [song.id for song in songs] == ["1", "5"]
    messages = ["more cells", "duplicate id", "no id", "invalid quoting", "longer than 100,000"]
    for line, (error, message) in enumerate(zip(errors, messages, strict=True), start=4):
        assert error.startswith(f"t.csv, line {line}: ")
        assert message in error


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,a.mp3,Rock\n", "header row"),
        ("", "header row"),
        ("id,genre,Genre\n", "two columns"),
        ("id,genres,labels\n", "both"),
        ("id\n" + "x" * 2_000_000, "a line exceeds"),
    ],
    ids=["no header", "empty", "duplicate column", "ambiguous", "oversized line"],
)
def test_invalid_table_raises_a_specific_error(tmp_path, text, message):
    with pytest.raises(GenretagError, match=message):
        read_with_errors(write_text_file(tmp_path / "t.csv", text))


def test_short_row_omits_missing_fields_and_footer_is_skipped(tmp_path):
    (song,), (error,) = read_with_errors(
        write_text_file(tmp_path / "t.csv", "id,audio,genres\n1,a.mp3\nTotal: 1\n")
    )
    assert song.given == {"audio"}
    assert "line 3: the row has a single cell" in error


def test_exported_predictions_are_not_read_as_labels(tmp_path):
    line = {"id": "1", "genres": ["Rock"], "predicted": ["Rock"], "labels": [], "language": "th"}
    (song,), _ = read_with_errors(write_text_file(tmp_path / "export.jsonl", json.dumps(line)))
    assert (song.labels, song.given) == ((), {"labels"})


def test_source_column_identifies_predictions_without_a_predicted_column(tmp_path):
    text = "id,genres,source\n1,Rock,model\n2,Pop,people\n3,Jazz,vinyl\n"
    songs, _ = read_with_errors(write_text_file(tmp_path / "t.csv", text))
    assert [song.labels for song in songs] == [(), ("Pop",), ("Jazz",)]


def test_default_id_is_independent_of_the_source(tmp_path, monkeypatch):
    audio = write_text_file(tmp_path / "m" / "a.mp3", "x")
    write_text_file(tmp_path / "t.csv", "audio,lyrics\nm/../m/a.mp3,\n,la  la\n")
    write_text_file(tmp_path / "u.csv", "lyrics\nla la\n")
    monkeypatch.chdir(tmp_path)
    assert {read_with_errors(source)[0][0].id for source in ("m", "m/a.mp3", "./t.csv")} == {
        str(audio)
    }
    assert read_with_errors("t.csv")[0][1].id == read_with_errors("u.csv")[0][0].id


FILES = {
    "a/01.MP3": b"x",
    "a/01.lrc": "ฝนตกลงทุ่งนาอ้ายยังรอน้อง".encode("cp874"),
    "a/01 live/02.flac": b"x",
    "a/._01.MP3": b"x",
    "a/cover.jpg": b"x",
    "a/list.m3u": b"x",
    "a/rip log.txt": b"x",
    ".Trash/old.mp3": b"x",
    "...And More/" + unicodedata.normalize("NFD", "ação.ogg"): b"x",
    "words/poem.txt": "só a letra".encode("utf-16"),
}
EXPECTED_LYRICS = {
    "a/01.MP3": "ฝนตกลงทุ่งนาอ้ายยังรอน้อง",
    "a/01 live/02.flac": None,
    "...And More/ação.ogg": None,
    "words/poem.txt": "só a letra",
}


def test_directory_listing_pairs_audio_with_lyrics(tmp_path):
    for name, data in FILES.items():
        write_text_file(tmp_path / name, "").write_bytes(data)
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    songs, errors = read_with_errors(tmp_path)
    assert {os.path.relpath(song.id, tmp_path): song.lyrics for song in songs} == EXPECTED_LYRICS
    assert (len(songs), errors) == (4, [])
    assert read_with_errors(tmp_path / "a/01.MP3")[0][0].lyrics == EXPECTED_LYRICS["a/01.MP3"]


def test_s3_listing_pairs_audio_with_lyrics(s3):
    for name, data in FILES.items():
        s3.put_object(f"library/{name}", data)
    s3.put_object("library-2/other.mp3", b"x")
    songs, _ = read_with_errors("s3://music/library")
    assert {
        song.id.removeprefix("s3://music/library/"): song.lyrics for song in songs
    } == EXPECTED_LYRICS
    assert [song.lyrics for song in read_with_errors("s3://music/library/a/01.MP3")[0]] == [
        EXPECTED_LYRICS["a/01.MP3"]
    ]
    with pytest.raises(GenretagError, match="No objects found under"):
        read_with_errors("s3://music/nonexistent")


@pytest.mark.parametrize(
    ("cell", "genres"),
    [
        ("Rock; Hip Hop ;hip-hop", ("Rock", "Hip Hop")),
        ("Rock, Pop/Rock", ("Rock", "Pop/Rock")),
        ("Folk, World;R&B", ("Folk, World", "R&B")),
        ("['Samba', 'MPB']", ("Samba", "MPB")),
        ("Unknown;-;N/A;", ()),
    ],
)
def test_genre_lists_are_parsed(cell, genres):
    assert parse_genres(cell) == genres


def test_spelling_variants_share_a_genre_key():
    labels = ["hip-hop", "Hip Hop", "HIPHOP", "Hip Hop", "Forró", "Forró", "forro", "ลูกทุ่ง", "ลูกทุง"]
    assert sorted(find_common_spellings(labels).values()) == ["Forró", "Hip Hop", "ลูกทุง", "ลูกทุ่ง"]
    assert compute_genre_key("R&B") != compute_genre_key("RB")
