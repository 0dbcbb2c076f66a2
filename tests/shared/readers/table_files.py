"""Sample rows, and functions that write and read table files."""

import csv
import io

from genretag.shared.readers import read_source
from genretag.shared.readers.options import SourceOptions

HEADER = ["id", "audio", "artist", "genres", "lyrics"]
BRAZILIAN_ROWS = [
    ["007", "a/canção.mp3", "João", "Forró;R&B", 'O coração, não sei;\né só "saudade"'],
    ["8", "", "NA", "Pop/Rock", "Você é a razão"],
]
THAI_ROWS = [
    ["007", "a/เพลง.mp3", "สายฝน", "ลูกทุ่ง;R&B", "ฝนตกลงทุ่งนา…\nอ้ายยังรอน้องกลับบ้าน"],
    ["8", "", "null", "Pop/Rock", "ฉันจะตะโกนให้ฟ้าได้ยิน"],
]


def read_with_errors(*addresses, trust_tags=False, **options):
    """`options` are fields of `SourceOptions`."""
    errors = []
    songs = read_source(
        *map(str, addresses),
        on_error=errors.append,
        trust_tags=trust_tags,
        options=SourceOptions(**options),
    )
    return list(songs), errors


def write_text_file(path, text, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode(encoding))
    return path


def format_csv(rows, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    return text.getvalue()


def assert_table_contains(path, rows):
    songs, errors = read_with_errors(path)
    assert errors == []
    assert [
        [
            song.id,
            song.audio.key if song.audio else "",
            song.artist,
            ";".join(song.labels),
            song.lyrics,
        ]
        for song in songs
    ] == rows
    assert songs[0].audio.root == str(path.parent)
