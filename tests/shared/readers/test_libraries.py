"""Library XML, playlists and their exports, distributors' sheets, and the paths in them."""

import plistlib
from urllib.parse import quote
from xml.sax.saxutils import escape, quoteattr

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from genretag.shared.errors import GenretagError
from genretag.shared.location import Audio, relocate_audio
from genretag.shared.readers import xml_records
from genretag.shared.sample.generate import write_audio
from tests.shared.readers.table_files import format_csv, read_with_errors, write_text_file

NAMES = st.text("aãก &<>\"'%#+=,", min_size=1, max_size=8).map(lambda text: f"x{text}x")
TRACKS = st.lists(st.tuples(NAMES, NAMES, NAMES), min_size=1, max_size=4)


def write_itunes_library(path, tracks):
    tracks = {str(i): {"Track ID": i, **track} for i, track in enumerate(tracks)}
    playlists = [{"Name": "All", "Playlist Items": [{"Track ID": 0}]}]
    path.write_bytes(plistlib.dumps({"Tracks": tracks, "Playlists": playlists}))
    return path


def write_rekordbox_library(path, tracks, encoding="utf-8"):
    elements = (
        f'<TRACK TrackID="{i}" {" ".join(f"{k}={quoteattr(v)}" for k, v in track.items())}>'
        '<POSITION_MARK Name="Drop"/></TRACK>'
        for i, track in enumerate(tracks)
    )
    text = (
        f'<?xml version="1.0" encoding="{encoding}"?><DJ_PLAYLISTS><COLLECTION>{"".join(elements)}'
        '</COLLECTION><PLAYLISTS><NODE><TRACK Key="0"/></NODE></PLAYLISTS></DJ_PLAYLISTS>'
    )
    return write_text_file(path, text, encoding)


@settings(max_examples=30)
@given(TRACKS, st.sampled_from([1, 7, 4096]), st.sampled_from(["utf-8", "utf-16"]))
def test_tracks_round_trip_through_every_library_format(
    tmp_path_factory, names, chunk_size, encoding
):
    directory = tmp_path_factory.mktemp("libraries")
    expected = [(f"C:/Music/{i}/{n[0]}.mp3", *n, ("Forró",)) for i, n in enumerate(names)]
    tracks = [
        {"Name": title, "Artist": artist, "Album": album, "Genre": "Forró"}
        | {"Location": f"file://localhost/{quote(path, safe='/:')}"}
        for path, title, artist, album, _ in expected
    ]
    rows = [["Name", "Artist", "Composer", "Album", "Genre", "Location"]]
    rows += ([t, a, "", album, "Forró", p.replace("/", "\\")] for p, t, a, album, _ in expected)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(xml_records, "CHUNK_SIZE", chunk_size)
        for path in (
            write_itunes_library(directory / "i.xml", tracks),
            write_rekordbox_library(directory / "r.XML", tracks, encoding),
            write_text_file(directory / "p.txt", "\r".join(map("\t".join, rows)), "utf-16"),
        ):
            songs, errors = read_with_errors(path)
            actual = [(s.audio.location, s.title, s.artist, s.album, s.labels) for s in songs]
            assert (actual, errors) == (expected, []), path.name
            assert [song.id for song in songs] == [row[0] for row in expected]


@settings(max_examples=40)
@given(st.data())
def test_truncated_library_is_never_accepted(tmp_path_factory, data):
    path = write_itunes_library(tmp_path_factory.mktemp("xml") / "i.xml", [{"Name": "ฝน"}])
    content = path.read_bytes().rstrip()
    path.write_bytes(content[: data.draw(st.integers(0, len(content) - 1))])
    with pytest.raises(GenretagError, match="malformed or truncated"):
        read_with_errors(path)


def test_itunes_items_that_are_not_local_music(tmp_path):
    tracks = [
        {"Name": "Cloud", "Persistent ID": "00AB", "Genre": "Pop", "Podcast": False},
        {"Name": "Talk", "Location": "file:///a.mp3", "Podcast": True},
        {"Name": "Radio", "Location": "http://radio.invalid/live"},
        {"Location": "file:///b.mp3", "Persistent ID": "00CD", "Grouping": "Samba"},
    ]
    path = write_itunes_library(tmp_path / "i.xml", tracks)
    songs, errors = read_with_errors(path)
    assert ([(s.id, s.labels) for s in songs], errors) == ([("00AB", ("Pop",)), ("/b.mp3", ())], [])
    songs, _ = read_with_errors(path, columns={"id": "persistent id", "genres": "Grouping"})
    assert [(song.id, song.labels) for song in songs] == [("00AB", ()), ("00CD", ("Samba",))]
    with pytest.raises(GenretagError, match=r"--map names the column 'Mood'.*'Grouping'"):
        read_with_errors(path, columns={"genres": "Mood"})


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.xml", "<inventory><item/></inventory>", "root element <inventory>"),
        ("a.xml", "<plist><dict><key>A</key><true/></dict></plist>", "without `Tracks`"),
        ("a.xml", '<!DOCTYPE plist [<!ENTITY a "b">]><plist>&a;</plist>', "entities"),
        ("a.xml", '<!DOCTYPE plist [<!ENTITY a SYSTEM "a.xml">]><plist>&a;</plist>', "entities"),
        ("a.xml", '<!DOCTYPE plist SYSTEM "a.dtd"><plist>&a;</plist>', "entities"),
        ("a.xml", "<plist>" + "<a>" * 200, "nested deeper"),
        ("a.xml", "<plist><dict><key>" + "a" * (3 << 20), "element exceeds"),
        ("a.xml", '<plist a="' + "a" * (3 << 20), "element exceeds"),
        ("a.xml", '<?xml version="1.0" encoding="gbk"?><plist/>', "--encoding"),
        ("a.m3u8", "#EXTM3U\n#EXT-X-VERSION:3\n1.aac\n", "HLS stream"),
        ("a.pdf", "%PDF-1.7\n", r"unsupported format '\.pdf'"),
        ("a.nml", "<NML/>", r"unsupported format '\.nml'"),
        ("a.json", "[]", r"unsupported format '\.json'"),
        ("a.csv", "Artist,Title\nUm,Rio\n", r"--map id=COLUMN.*'Artist', 'Title'"),
    ],
    ids=lambda value: value[:20],
)
def test_unsupported_file_is_refused_with_its_cause(tmp_path, name, text, message):
    with pytest.raises(GenretagError, match=message):
        read_with_errors(write_text_file(tmp_path / name, text))


def test_library_in_s3_is_refused_without_a_request():
    with pytest.raises(GenretagError, match=r"'\.xml' file must be local"):
        read_with_errors("s3://music/Library.xml")


def test_audio_with_an_unknown_suffix_is_a_song(tmp_path):
    path = write_audio(tmp_path / "a.wav", np.zeros(8000, np.float32)).rename(tmp_path / "a.bin")
    assert [song.id for song in read_with_errors(path)[0]] == [str(path)]


@pytest.mark.parametrize(
    ("header", "row", "expected"),
    [
        (
            "UPC,ISRC*,Track Title,Primary Artist,Label,Primary Genre,Secondary Genre,File Name",
            '012,br-abc-26-00001,Rio,Um,Selo,"Pop, Rock",Axé,a.mp3',
            ("BRABC2600001", "a.mp3", ("Pop", "Rock", "Axé")),
        ),
        (
            "Track URI,Track Name,Artist Name（s）,ISRC,Genres",
            "spotify:track:1,Rio,Um,,Pop",
            ("spotify:track:1", None, ("Pop",)),
        ),
        (
            "#,Song,Artist,Genres,ISRC",
            "1,Rio,Um,Pop,BRABC2600001",
            ("BRABC2600001", None, ("Pop",)),
        ),
        ("#,Artist,Title,Genre,Location", "1,Um,Rio,Pop,a.mp3", ("{}/a.mp3", "a.mp3", ("Pop",))),
        ("audio,isrc,artist,title", "a.mp3,BRABC2600001,Um,Rio", ("{}/a.mp3", "a.mp3", ())),
        ("id,artist,title,location,track_genres", "1,Um,Rio,Recife/PE,Pop", ("1", None, ("Pop",))),
        ("id,artist,title,audio,genres", "1,&#85;m,Rio,\\N,\\N", ("1", None, ())),
    ],
)
def test_exported_headers_are_recognized(tmp_path, header, row, expected):
    (song,), errors = read_with_errors(write_text_file(tmp_path / "t.csv", f"{header}\n{row}\n"))
    assert (song.id, song.audio and song.audio.key, song.labels) == (
        expected[0].format(tmp_path),
        *expected[1:],
    )
    assert (song.artist, song.title, errors) == ("Um", "Rio", [])


@pytest.mark.parametrize(
    ("location", "prefix"),
    [
        ("C:\\Music\\Um ã\\a.mp3", "C:\\Music"),
        ("c:/Music/Um ã/a.mp3", "C:/Music/"),
        ("\\\\?\\C:\\Music\\Um ã\\a.mp3", "C:/Music"),
        ("D:\\Um ã\\a.mp3", "D:\\"),
        ("file:///C:/Users/Eu/Um%20%C3%A3/a.mp3", "C:\\Users\\Eu"),
        ("file://C:/Music/Um%20ã/a.mp3", "file://localhost/C:/Music/"),
        ("\\\\nas\\music\\Um ã\\a.mp3", "//nas/music"),
        ("file://nas/music/Um%20ã/a.mp3", "\\\\nas\\music"),
        ("file://localhost/Users/eu/Music/Um%20ã/a.mp3", "/Users/eu/Music"),
    ],
)
def test_foreign_path_is_mapped_by_the_root_map_or_the_audio_root(tmp_path, location, prefix):
    expected = write_text_file(tmp_path / "music/Um ã/a.mp3", "x")
    write_text_file(tmp_path / "music/a.mp3", "another song with the same name")
    root = str(tmp_path / "music")
    assert relocate_audio(Audio.at(location, "/base"), {prefix: root}).location == str(expected)
    rows = [["audio"], [location], [location.replace("a.mp3", "missing.mp3")], ["b.mp3"]]
    table = write_text_file(tmp_path / "t.csv", format_csv(rows))
    assert [song.audio[:2] for song in read_with_errors(table, audio_root=root)[0]] == [
        (root, key) for key in ("Um ã/a.mp3", "Um ã/missing.mp3", "b.mp3")
    ]


@settings(max_examples=25)
@given(TRACKS, st.sampled_from(["\n", "\r\n"]), st.sampled_from(["utf-8", "utf-8-sig"]))
def test_entries_round_trip_through_every_playlist_format(
    tmp_path_factory, names, newline, encoding
):
    directory = tmp_path_factory.mktemp("playlists")
    entries = [(f"{i}/{name}.mp3", artist, title) for i, (name, artist, title) in enumerate(names)]
    m3u, pls, xspf = ["#EXTM3U"], ["[playlist]"], ['<playlist xmlns="urn:xspf"><trackList>']
    for number, (key, artist, title) in enumerate(entries + entries[:1], start=1):
        m3u += f"#EXTINF:-1,{artist} - {title}", "", key.replace("/", "\\")
        pls += f"Title{number}={artist} - {title}", f"File{number}={(directory / key).as_uri()}"
        xspf += [
            f"<track><title>{escape(title)}</title><creator>{escape(artist)}</creator>"
            f"<location>{quote(key)}</location></track>"
        ]
    xspf += ["</trackList></playlist>"]
    for name, lines in {"a.m3u8": m3u, "a.pls": pls, "a.xspf": xspf}.items():
        path = write_text_file(directory / name, newline.join(lines), encoding)
        songs, errors = read_with_errors(path, encoding="utf-8")
        assert ([(s.audio.key, s.artist, s.title) for s in songs], errors) == (entries, []), name


def test_playlist_follows_only_local_audio(tmp_path):
    write_audio(tmp_path / "a.wav", np.zeros(8000, np.float32))
    write_text_file(tmp_path / "a.lrc", "la la")
    text = "http://radio.invalid/a.mp3\ns3://bucket/a.mp3\na.m3u\na.lrc\na.wav\n"
    (song,), errors = read_with_errors(write_text_file(tmp_path / "a.m3u", text))
    assert (song.id, song.lyrics) == (str(tmp_path / "a.wav"), "la la")
    assert [error.split(":")[0] for error in errors] == [f"a.m3u, line {n}" for n in (1, 2, 3, 4)]
