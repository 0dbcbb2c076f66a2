"""The tags of each container and tag format."""

import av
import mutagen
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mutagen import apev2, id3

from genretag.shared.location import Audio
from genretag.shared.readers.audio_files import read_listed_files
from genretag.shared.readers.audio_metadata import AudioMetadata, read_audio_metadata
from genretag.shared.readers.file_listing import list_file
from genretag.shared.sample.generate import flush_encoder

CODECS = {
    "aac": "aac",
    "aiff": "pcm_s16be",
    "au": "pcm_s16be",
    "caf": "pcm_s16be",
    "flac": "flac",
    "m4a": "aac",
    "mka": "flac",
    "mp3": "mp3",
    "opus": "libopus",
    "tta": "tta",
    "wav": "pcm_s16le",
    "webm": "libopus",
    "wma": "wmav2",
    "wv": "wavpack",
}
TAGS = {"artist": "Banda São João", "title": "สายฝน", "album": "Estrada", "genre": "Forró"}
EXPECTED = AudioMetadata("Banda São João", "สายฝน", None, ("Forró",), "Estrada")
LYRICS = "the ferry left\nat nine"


def write_file(path, tags=None):
    options = {"id3v2_version": "0"} if path.suffix == ".mp3" and not tags else {}
    with av.open(str(path), "w", container_options=options) as container:
        container.metadata.update(tags or {})
        stream = container.add_stream(CODECS[path.suffix[1:]], rate=48000, layout="mono")
        stream.codec_context.bit_rate = 64000
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 4800), np.float32), "fltp", "mono")
        frame.sample_rate, frame.pts = 48000, 0
        container.mux(stream.encode(frame))
        flush_encoder(container, stream)
    return path


def write_id3(path, *frames, **options):
    tags = id3.ID3()
    for frame in frames:
        tags.add(frame)
    tags.save(write_file(path), **options)
    return path


def read_metadata(path, **options):
    return read_audio_metadata(Audio.at(path), **options)


def build_legacy_frame(frame_class, text, encoding):
    return frame_class(encoding=id3.Encoding.LATIN1, text=text.encode(encoding).decode("latin-1"))


@pytest.mark.parametrize("suffix", sorted(CODECS.keys() - {"aac", "aiff"}))
def test_tags_are_read_from_each_container_under_any_name(tmp_path, suffix):
    path = write_file(tmp_path / f"a.{suffix}", TAGS)
    assert read_metadata(path) == EXPECTED
    assert read_metadata(path.rename(tmp_path / "b.mp3")) == EXPECTED


@pytest.mark.parametrize("suffix", ["aac", "aiff", "wav", "flac"])
def test_id3_is_read_from_other_containers(tmp_path, suffix):
    path, frame = tmp_path / f"a.{suffix}", id3.TPE1(encoding=3, text="Ana")
    if suffix in ("aac", "flac"):
        write_id3(path, frame)
    else:
        (file := mutagen.File(write_file(path))).add_tags()
        file.tags.add(frame)
        file.save()
    assert read_metadata(path).artist == "Ana"


def test_riff_info_may_be_in_a_legacy_encoding(tmp_path):
    path = write_file(tmp_path / "a.wav", {"artist": "XXXXXXX", "genre": "Y" * 7})
    data = path.read_bytes().replace(b"XXXXXXX", "คาราบาว".encode("cp874"))
    path.write_bytes(data.replace(b"Y" * 7, "ลูกทุ่ง".encode("cp874")))
    assert read_metadata(path) == AudioMetadata("คาราบาว", labels=("ลูกทุ่ง",))


def test_trailing_tags_add_fields_in_order_of_precedence(tmp_path):
    path = write_id3(tmp_path / "a.mp3", id3.TIT2(encoding=3, text="New"))
    tags = apev2.APEv2()
    tags.update({"Title": "Old", "Genre": ["Samba", "MPB"]})
    tags.save(path)
    lyrics3 = f"LYRICSBEGININD0000210LYR{len(LYRICS):05}{LYRICS}".encode()
    id3v1 = id3.MakeID3v1({"TPE1": id3.TPE1(text="Ana"), "TCON": id3.TCON(text="Other")})
    path.write_bytes(path.read_bytes() + lyrics3 + b"%06dLYRICS200" % len(lyrics3) + id3v1)
    assert read_metadata(path) == AudioMetadata("Ana", "New", LYRICS, ("Samba", "MPB"))


@pytest.mark.parametrize("suffix", ["mp3", "flac", "mka", "wv"])
@pytest.mark.parametrize("name", ["lyrics", "lyrics-XXX", "UNSYNCED LYRICS", "SYNCEDLYRICS"])
def test_lyrics_are_read_under_each_name(tmp_path, suffix, name):
    tags = {"lyricist": "Ana", "lyrics_url": "none", name: LYRICS}
    assert read_metadata(write_file(tmp_path / f"a.{suffix}", tags)).lyrics == LYRICS


@pytest.mark.parametrize(
    "texts",
    [
        ["the ferry left", "at nine"],
        ["the", " fer", "ry", " left", "\nat", " nine"],
        ["the ", "fer", "ry ", "left\r\n", "at ", "nine"],
    ],
)
def test_synchronized_lyrics_are_joined(tmp_path, texts):
    frame = id3.SYLT(encoding=3, type=1, text=[(text, time) for time, text in enumerate(texts)])
    assert read_metadata(write_id3(tmp_path / "a.mp3", frame)).lyrics == LYRICS


def test_lyrics_with_a_description_are_a_fallback(tmp_path):
    described = id3.USLT(encoding=3, desc="Translation", text="a balsa")
    plain = id3.USLT(encoding=3, text=LYRICS)
    assert read_metadata(write_id3(tmp_path / "a.mp3", described)).lyrics == "a balsa"
    assert read_metadata(write_id3(tmp_path / "a.mp3", described, plain)).lyrics == LYRICS


@pytest.mark.parametrize(
    ("version", "text", "labels"),
    [
        (3, "Rock/Metal", ("Rock", "Metal")),
        (3, "Hip-Hop/Rap/Singer/Songwriter", ("Hip-Hop/Rap", "Singer/Songwriter")),
        (3, "(17)(62)", ("Rock", "Pop/Funk")),
        (3, "N/A", ()),
        (4, "Pop/Rock", ("Pop/Rock",)),
    ],
)
def test_id3v23_genres_are_split_at_slashes(tmp_path, version, text, labels):
    path = write_id3(tmp_path / "a.mp3", id3.TCON(encoding=0, text=text), v2_version=version)
    assert read_metadata(path).labels == labels


@pytest.mark.parametrize("suffix", ["mp3", "flac", "m4a", "mka"])
def test_album_artist_is_the_default_artist_except_on_a_compilation(tmp_path, suffix):
    path, tags = tmp_path / f"a.{suffix}", {"album": "Hits", "album_artist": "Ana"}
    assert read_metadata(write_file(path, tags)) == AudioMetadata("Ana", album="Hits")
    write_file(path, tags | {"compilation": "1"})
    assert read_metadata(path) == AudioMetadata(album="Hits", is_compilation=True)


@pytest.mark.parametrize(
    ("artist", "genre", "encoding"),
    [
        ("Группа Берег", "Рок", "cp1251"),
        ("คาราบาว", "เพื่อชีวิต", "cp874"),
        ("São João", "Forró", "utf-8"),
        ("D’Água", "Axé", "cp1252"),
    ],
)
def test_legacy_tags_are_decoded(tmp_path, artist, genre, encoding):
    frames = (
        build_legacy_frame(*item, encoding) for item in [(id3.TPE1, artist), (id3.TCON, genre)]
    )
    assert read_metadata(write_id3(tmp_path / "a.mp3", *frames)) == AudioMetadata(
        artist, labels=(genre,)
    )


def test_ambiguous_tags_are_reported_and_an_encoding_changes_the_signature(tmp_path):
    path = write_id3(tmp_path / "a.mp3", build_legacy_frame(id3.TALB, "摇滚", "gbk"))

    def read_record(encoding):
        options = {"trust_tags": False, "find_unchanged": lambda _: (), "encoding": encoding}
        return next(read_listed_files(list_file(path), **options))[1]

    assert "--encoding" in read_record(None).reason
    assert read_record("gbk").album == "摇滚"
    assert read_record("gbk").file_signature != read_record("big5").file_signature


@pytest.fixture(scope="module", params=["mp3", "flac", "m4a", "wav", "mka", "wma", "wv", "opus"])
def tagged_file(request, tmp_path_factory):
    return write_file(tmp_path_factory.mktemp("tags") / f"a.{request.param}", TAGS)


@settings(max_examples=40)
@given(
    changes=st.lists(st.tuples(st.integers(-400, 400), st.integers(0, 255)), max_size=8),
    length=st.none() | st.integers(1, 400),
)
def test_corrupt_tags_are_omitted_without_an_error(tagged_file, changes, length):
    data = bytearray(tagged_file.read_bytes())
    for offset, byte in changes:
        data[offset % len(data)] = byte
    (path := tagged_file.with_name("corrupt")).write_bytes(data[:length])
    metadata = read_metadata(path, encoding="cp1252")
    assert all(text is None or (text and b"\0" not in text.encode()) for text in metadata[:3])
