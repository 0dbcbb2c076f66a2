"""Cue sheets, the time ranges of their tracks, and the choice of an audio stream."""

from itertools import pairwise

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from genretag.shared.audio.decoder import AudioDecoder
from genretag.shared.audio.excerpts import extract_excerpts
from genretag.shared.audio.files import open_audio
from genretag.shared.errors import GenretagError
from genretag.shared.location import Audio, TimeRange
from genretag.shared.preprocessing_specs import ExcerptSpec
from genretag.shared.readers.cue_sheet import parse_cue_sheet
from genretag.shared.readers.file_signatures import attach_signatures, compute_content_hash
from genretag.shared.song import Song
from tests.shared.readers.table_files import read_with_errors, write_text_file

SR = 16_000
SPEC = ExcerptSpec(sr=SR, samples=SR, excerpts=4, rms_db=-20.0)


def format_cue_sheet(file_name, tracks):
    """`tracks` has the title of each track, and its start in frames."""
    lines = ["REM GENRE Forró", 'PERFORMER "São João"', 'TITLE "Estrada"']
    lines.append(f'FILE "{file_name}" WAVE')
    for number, (title, frames) in enumerate(tracks, start=1):
        start = f"{frames // 4500:02}:{frames // 75 % 60:02}:{frames % 75:02}"
        lines += f"  TRACK {number:02} AUDIO", f'    TITLE "{title}"', f"    INDEX 01 {start}"
    return "\n".join(lines)


def generate_tone(frequency, seconds):
    return (0.3 * np.sin(2 * np.pi * frequency * np.arange(seconds * SR) / SR)).astype(np.float32)


def write_streams(path, codec, signals, default_index=None):
    with av.open(str(path), "w") as container:
        streams = [container.add_stream(codec, SR, layout="mono") for _ in signals]
        if default_index is not None:
            streams[default_index].disposition = av.stream.Disposition.default
        for stream, signal in zip(streams, signals, strict=True):
            frame = av.AudioFrame.from_ndarray(signal[None], "flt", "mono")
            frame.sample_rate, frame.pts = SR, 0
            container.mux([*stream.encode(frame), *stream.encode()])
    return path


def measure_frequencies(audio):
    with open_audio(audio) as file:
        excerpts = extract_excerpts(file, SPEC, time_range=audio.time_range)
    return {*np.abs(np.fft.rfft(excerpts)).argmax(axis=1).tolist()}


@given(
    st.dictionaries(st.integers(0, 600_000), st.text("aãก \"'-", max_size=6), min_size=1),
    st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_tracks_round_trip_and_cover_the_file(titles, newline):
    tracks = [(f"x{title}x", frames) for frames, title in sorted(titles.items())]
    parsed = parse_cue_sheet(format_cue_sheet("a b.wav", tracks).replace("\n", newline))
    assert [(track.title, round(track.time_range.start * 75)) for track in parsed] == tracks
    assert all(a.time_range.end == b.time_range.start for a, b in pairwise(parsed))
    assert parsed[-1].time_range.end is None
    for track in parsed:
        audio = Audio("/m", track.file_name).with_range(track.time_range)
        assert (audio.file.key, audio.time_range) == ("a b.wav", track.time_range)


@given(st.permutations(format_cue_sheet("a.wav", [("a", 0), ("b", 80)]).split("\n")))
def test_reordered_lines_are_refused_or_give_valid_ranges(lines):
    try:
        ranges = [track.time_range for track in parse_cue_sheet("\n".join(lines))]
    except GenretagError:
        return
    assert len(ranges) == 2
    assert ranges[0].end == ranges[1].start > ranges[0].start


@pytest.mark.parametrize(
    ("name", "codec"), [("a.flac", "flac"), ("a.mp3", "mp3"), ("a.opus", "libopus")]
)
def test_each_track_is_decoded_from_its_own_range(tmp_path, name, codec):
    seconds_by_frequency = {300: 12, 500: 2, 700: 20, 900: 8}
    signal = np.concatenate([generate_tone(*item) for item in seconds_by_frequency.items()])
    write_streams(tmp_path / name, codec, [signal])
    text = format_cue_sheet("A.wav", [("x", 75 * start) for start in (0, 12, 14, 34)])
    write_text_file(tmp_path / "rip.cue", text)
    songs, errors = read_with_errors(tmp_path)
    assert (songs, errors) == (read_with_errors(tmp_path / "rip.cue")[0], [])
    for song, (frequency, seconds) in zip(songs, seconds_by_frequency.items(), strict=True):
        assert measure_frequencies(song.audio) == {frequency}
        with (
            open_audio(song.audio) as file,
            AudioDecoder(file, SR, lambda: None, song.audio.time_range) as decoder,
        ):
            assert sum(map(len, decoder.iterate_blocks())) / SR == pytest.approx(seconds, abs=0.15)
    stored = [Song(audio=song.audio._replace(signature="")) for song in songs]
    attach_signatures(stored, {})
    assert stored[1].audio == songs[1].audio
    assert len({compute_content_hash(song, {}) for song in stored} - {None}) == 4


FILES = {
    "image/Estrada.flac": "x",
    "image/Estrada.cue": format_cue_sheet("CDImage.wav", [("Rio", 0), ("Canção", 100)]),
    "image/Estrada.flac.cue": format_cue_sheet("Estrada.flac", [("Copy", 0), ("Copy", 99)]),
    "split/01.flac": "x",
    "split/01.cue": format_cue_sheet("01.wav", [("Sol", 0)]),
    "split/bad.cue": "TRACK 01 AUDIO",
}


def assert_files_are_divided(root):
    songs, (error,) = read_with_errors(root, trust_tags=True)
    assert {song.id.removeprefix(f"{root}/"): song.title for song in songs} == {
        "image/Estrada.flac#t=0,1.333": "Rio",
        "image/Estrada.flac#t=1.333": "Canção",
        "split/01.flac": None,
    }
    (song,) = (song for song in songs if song.title == "Canção")
    assert (song.artist, song.album, song.labels) == ("São João", "Estrada", ("Forró",))
    assert song.audio.time_range == TimeRange(1.333, None)
    assert "bad.cue: track 1 has no FILE" in error
    assert not any(song.labels for song in read_with_errors(root)[0])


def test_directory_divides_only_files_with_several_tracks(tmp_path):
    for name, text in FILES.items():
        write_text_file(tmp_path / name, text, "cp1252")
    assert_files_are_divided(tmp_path)


def test_s3_prefix_divides_only_files_with_several_tracks(s3):
    for name, text in FILES.items():
        s3.put_object(f"rips/{name}", text.encode())
    assert_files_are_divided("s3://music/rips")


@pytest.mark.parametrize(("default_index", "frequency"), [(1, 500), (0, 300), (None, 300)])
def test_default_stream_is_decoded(tmp_path, default_index, frequency):
    signals = [generate_tone(300, 2), generate_tone(500, 2)]
    path = write_streams(tmp_path / "a.mka", "flac", signals, default_index)
    assert measure_frequencies(Audio.at(path)) == {frequency}
