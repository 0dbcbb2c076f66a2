import errno
import functools
import io
import os
import tracemalloc
import unicodedata
from unittest.mock import Mock

import numpy as np
import pytest
import soundfile
from botocore.stub import Stubber
from matplotlib.image import imsave
from mediafile import MediaFile
from mutagen.id3 import APIC, ID3

from genretag.shared import s3 as s3_module
from genretag.shared.audio.excerpts import extract_excerpts
from genretag.shared.audio.files import open_audio
from genretag.shared.encoders.musicnn import EXCERPT_SPEC
from genretag.shared.errors import MissingAudioError, SongError, UnavailableError
from genretag.shared.location import Audio, relocate_audio
from genretag.shared.result import FailureCode, Reason
from genretag.shared.sample.generate import write_audio

ASCENDING_FREQUENCIES = list(range(300, 900, 50))


def generate_tones(sr, seconds_per_tone=3, frequencies=ASCENDING_FREQUENCIES):
    t = np.arange(int(seconds_per_tone * sr)) / sr
    return np.concatenate([0.3 * np.sin(2 * np.pi * hz * t) for hz in frequencies]).astype(
        np.float32
    )


def load_excerpts(path, spec=EXCERPT_SPEC):
    with open_audio(Audio.at(path)) as file:
        return extract_excerpts(file, spec)


def measure_frequencies(excerpts):
    peaks = np.abs(np.fft.rfft(excerpts)).argmax(axis=1) * EXCERPT_SPEC.sr / EXCERPT_SPEC.samples
    return [round(hz) for hz in peaks]


def write_wav(directory, samples, sr=16000):
    soundfile.write(directory / "song.wav", samples, sr, subtype="FLOAT")
    return directory / "song.wav"


@pytest.mark.parametrize(
    ("name", "codec", "sr", "layout", "channels"),
    [
        ("a.mp3", "mp3", 44100, "stereo", 2),
        ("a.m4a", "aac", 48000, "stereo", 2),
        ("a.flac", "flac", 96000, "5.1", 6),
        ("a.opus", "libopus", 48000, "stereo", 2),
        ("a.wav", "pcm_u8", 8000, "mono", 1),
        ("a.wav", "pcm_s24le", 44100, "7.1", 8),
        ("a.aiff", "pcm_s16be", 32000, "stereo", 2),
        ("a.ogg", None, 44100, "stereo", 2),
    ],
)
def test_every_format_yields_twelve_evenly_spaced_excerpts(
    tmp_path, name, codec, sr, layout, channels
):
    samples = np.tile(generate_tones(sr), (channels, 1))
    if codec:
        write_audio(tmp_path / name, samples, sr, codec=codec, layout=layout)
    else:
        with soundfile.SoundFile(tmp_path / name, "w", sr, channels) as vorbis:
            for block in np.array_split(samples.T, 100):
                vorbis.write(block)
    excerpts = load_excerpts(tmp_path / name)
    assert excerpts.shape == (12, EXCERPT_SPEC.samples)
    assert measure_frequencies(excerpts) == ASCENDING_FREQUENCIES
    assert 20 * np.log10(excerpts.std()) == pytest.approx(-10, abs=0.01)


def test_variable_bit_rate_ogg_is_sampled_evenly_with_partial_reads(tmp_path):
    samples = generate_tones(22050, seconds_per_tone=15)
    noise = np.random.default_rng(0).normal(size=len(samples))
    samples += noise * np.geomspace(0.002, 0.05, len(samples))
    with soundfile.SoundFile(tmp_path / "a.ogg", "w", 22050, 1) as vorbis:
        for block in np.array_split(samples, 400):
            vorbis.write(block)

    class ByteCountingFile(io.FileIO):
        bytes_read = 0

        def read(self, size):
            self.bytes_read += size
            return super().read(size)

    with ByteCountingFile(tmp_path / "a.ogg") as file:
        assert measure_frequencies(extract_excerpts(file, EXCERPT_SPEC)) == ASCENDING_FREQUENCIES
    assert file.bytes_read < 0.7 * (tmp_path / "a.ogg").stat().st_size


def test_stream_with_estimated_duration_is_sampled_to_its_end(tmp_path):
    frequencies = measure_frequencies(
        load_excerpts(write_audio(tmp_path / "a.aac", generate_tones(22050), codec="aac"))
    )
    assert len(frequencies) >= 8
    assert frequencies == sorted(frequencies)
    assert (frequencies[0], frequencies[-1] >= 800) == (300, True)


class ByteCountingFile(io.FileIO):
    bytes_read = 0

    def read(self, size):
        self.bytes_read += len(data := super().read(size))
        return data


def test_only_the_excerpts_are_read(tmp_path):
    path = write_audio(tmp_path / "long.mp3", generate_tones(44100, 20), 44100)
    with ByteCountingFile(path) as file:
        assert measure_frequencies(extract_excerpts(file, EXCERPT_SPEC)) == ASCENDING_FREQUENCIES
        assert file.bytes_read < 0.25 * path.stat().st_size


def test_id3_tag_with_cover_art_is_skipped_unread(tmp_path):
    path = write_audio(tmp_path / "song.mp3", generate_tones(44100), 44100)
    expected, tag = load_excerpts(path), ID3(path)
    cover = np.random.default_rng(0).bytes(3_000_000)
    tag.add(APIC(mime="image/jpeg", data=cover))
    tag.save()
    with ByteCountingFile(path) as file:
        np.testing.assert_array_equal(extract_excerpts(file, EXCERPT_SPEC), expected)
        assert file.bytes_read < len(cover) / 2


@pytest.mark.parametrize(("name", "codec"), [("a.flac", "flac"), ("a.aac", "aac")])
def test_format_is_detected_behind_a_large_id3_tag(tmp_path, name, codec):
    path = write_audio(tmp_path / name, generate_tones(44100), 44100, codec=codec)
    expected, tag = load_excerpts(path), ID3()
    tag.add(APIC(mime="image/jpeg", data=bytes(3_000_000)))
    tag.save(path)
    np.testing.assert_array_equal(load_excerpts(path), expected)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("name", "codec"), [("a.flac", "flac"), ("a.m4a", "aac")])
def test_png_cover_art_does_not_change_the_excerpts(tmp_path, name, codec):
    path = write_audio(tmp_path / name, generate_tones(44100), 44100, codec=codec)
    expected, cover, media_file = load_excerpts(path), io.BytesIO(), MediaFile(path)
    imsave(cover, np.eye(300), format="png")
    media_file.art = cover.getvalue()
    media_file.save()
    np.testing.assert_allclose(load_excerpts(path), expected, atol=1e-4)


def test_excerpts_are_invariant_to_gain(tmp_path):
    loud = load_excerpts(write_wav(tmp_path, generate_tones(16000)))
    np.testing.assert_allclose(
        load_excerpts(write_wav(tmp_path, generate_tones(16000) / 100)), loud, atol=1e-4
    )


def test_normalization_preserves_relative_levels(tmp_path):
    samples = generate_tones(16000)
    samples[: len(samples) // 2] /= 10
    levels = load_excerpts(write_wav(tmp_path, samples)).std(axis=1)
    assert levels[-1] / levels[0] == pytest.approx(10, rel=0.01)


def test_whole_track_spec_yields_every_segment(tmp_path):
    assert (
        len(
            load_excerpts(
                write_wav(tmp_path, generate_tones(16000)), EXCERPT_SPEC.with_whole_track()
            )
        )
        == 36 * 16000 // EXCERPT_SPEC.samples
    )


@pytest.mark.parametrize("level", [0, 0.5], ids=["zeros", "constant offset"])
def test_silence_is_rejected(tmp_path, level):
    dither = np.random.default_rng(0).integers(-1, 2, 16000 * 40) / 32768
    assert load_excerpts(write_wav(tmp_path, level + dither)) == Reason(
        "the audio is silent", FailureCode.SILENT
    )


def test_long_leading_silence_is_skipped(tmp_path):
    samples = np.concatenate([np.zeros(16000 * 300), generate_tones(16000, 12, [440])])
    assert set(measure_frequencies(load_excerpts(write_wav(tmp_path, samples)))) == {440}


def test_short_clip_is_tiled_or_rejected_below_the_minimum_duration(tmp_path):
    assert measure_frequencies(
        load_excerpts(write_wav(tmp_path, generate_tones(16000, 1, [440])))
    ) == [440]
    assert (
        "shorter" in load_excerpts(write_wav(tmp_path, generate_tones(16000, 0.2, [440]))).message
    )


def test_non_finite_and_out_of_range_samples_are_ignored(tmp_path):
    samples = generate_tones(16000)
    samples[::5000], samples[1::7000], samples[2::9000] = np.nan, np.inf, 1e30
    assert measure_frequencies(load_excerpts(write_wav(tmp_path, samples))) == ASCENDING_FREQUENCIES


def test_channels_in_opposite_phase_do_not_cancel(tmp_path):
    assert (
        measure_frequencies(
            load_excerpts(
                write_wav(tmp_path, np.stack([generate_tones(16000), -generate_tones(16000)], 1))
            )
        )
        == ASCENDING_FREQUENCIES
    )


@pytest.mark.parametrize(("name", "codec"), [("a.mp3", "mp3"), ("a.flac", "flac")])
def test_truncated_file_yields_its_remaining_audio(tmp_path, name, codec):
    path = write_audio(tmp_path / name, generate_tones(22050, 10), codec=codec)
    os.truncate(path, path.stat().st_size // 4)
    assert set(measure_frequencies(load_excerpts(path))) >= {300, 350, 400}


@pytest.mark.parametrize("duration_factor", [0.3, 3])
def test_incorrect_header_duration_is_tolerated(tmp_path, duration_factor):
    data = bytearray(
        write_audio(
            tmp_path / "a.flac", generate_tones(16000, 10), 16000, codec="flac"
        ).read_bytes()
    )
    data[22:26] = int(duration_factor * 120 * 16000).to_bytes(4)  # STREAMINFO's sample count
    (tmp_path / "a.flac").write_bytes(data)
    assert measure_frequencies(load_excerpts(tmp_path / "a.flac")) == ASCENDING_FREQUENCIES


def test_long_interior_silence_is_skipped(tmp_path):
    samples = np.concatenate(
        [generate_tones(8000, 60, [440]), np.zeros(8000 * 600), generate_tones(8000, 60, [660])]
    )
    assert (
        measure_frequencies(load_excerpts(write_wav(tmp_path, samples, 8000)))
        == [440] * 6 + [660] * 6
    )


def test_oversized_file_is_rejected_before_decoding(tmp_path):
    (tmp_path / "a.wav").touch()
    os.truncate(tmp_path / "a.wav", 21 * 10**9)
    with pytest.raises(SongError, match="over 20 GB"):
        load_excerpts(tmp_path / "a.wav")


def test_corrupt_packets_and_incorrect_extension_are_tolerated(tmp_path):
    data = bytearray(write_audio(tmp_path / "a.mp3", generate_tones(22050)).read_bytes())
    data[len(data) // 4 : len(data) // 4 + 1500] = np.random.default_rng(0).bytes(1500)
    (tmp_path / "a.flac").write_bytes(data)
    assert measure_frequencies(load_excerpts(tmp_path / "a.flac")) == ASCENDING_FREQUENCIES


def test_full_decode_of_a_long_track_has_bounded_memory(tmp_path):
    samples = np.tile(
        np.concatenate(
            [generate_tones(8000, 50, [440]), np.zeros(8000 * 200), generate_tones(8000, 50, [440])]
        ),
        12,
    )
    path = write_wav(tmp_path, samples, 8000)
    tracemalloc.start()
    excerpts = load_excerpts(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert measure_frequencies(excerpts) == [440] * 12
    assert peak < 60e6


@pytest.mark.parametrize(
    "playlist",
    ["#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXTINF:9,\n{}\n", "ffconcat version 1.0\nfile {}\n"],
)
def test_playlist_with_an_audio_extension_is_rejected(tmp_path, playlist):
    target = write_audio(tmp_path / "real.mp3", generate_tones(22050, 1))
    (tmp_path / "list.mp3").write_text(playlist.format(target))
    with pytest.raises(SongError, match="unreadable"):
        load_excerpts(tmp_path / "list.mp3")


def test_file_errors_report_their_cause(tmp_path):
    (tmp_path / "empty.mp3").touch()
    (tmp_path / "text.mp3").write_text("not audio " * 500)
    os.mkfifo(tmp_path / "pipe.mp3")
    expected_reasons = {
        "gone": "missing",
        "empty": "empty",
        "text": "unreadable",
        "pipe": "not a regular file",
    }
    for name, reason in expected_reasons.items():
        with pytest.raises(SongError, match=reason):
            load_excerpts(tmp_path / f"{name}.mp3")


@pytest.mark.parametrize("root", ["", "absent"], ids=["empty mount point", "no mount point"])
def test_unmounted_root_raises_unavailable_error(tmp_path, root):
    with pytest.raises(UnavailableError, match="GENRETAG_ROOT_MAP"):
        open_audio(Audio(str(tmp_path / root), "a.mp3"))


@pytest.mark.parametrize("failure_offset", [0, 40_000, 100_000])
def test_io_error_during_a_read_raises_unavailable_error(tmp_path, failure_offset):
    class FailingFile(io.FileIO):
        def read(self, size):
            if self.tell() >= failure_offset:
                raise OSError(errno.ESTALE, "Stale file handle")
            return super().read(size)

    with (
        FailingFile(write_audio(tmp_path / "a.mp3", generate_tones(22050))) as file,
        pytest.raises(UnavailableError, match="Stale"),
    ):
        extract_excerpts(file, EXCERPT_SPEC)


def test_path_with_backslashes_and_another_unicode_form_is_resolved(tmp_path):
    (tmp_path / "disco").mkdir()
    (tmp_path / "disco" / unicodedata.normalize("NFD", "canção.mp3")).write_bytes(b"x")
    with open_audio(Audio(str(tmp_path), "disco\\canção.mp3")) as file:
        assert file.read() == b"x"


def test_root_map_replaces_the_longest_matching_prefix():
    root_map = {"/music": "/mnt/a", "/music/thai/": "/mnt/b", "s3://bucket/x": "/mnt/c"}
    assert relocate_audio(Audio("/music/pop", "1.mp3"), root_map) == Audio("/mnt/a/pop", "1.mp3")
    assert relocate_audio(Audio("/music", "thai/1.mp3"), root_map) == Audio("/mnt/b", "1.mp3")
    assert relocate_audio(Audio("s3://bucket", "x/1.mp3"), root_map) == Audio("/mnt/c", "1.mp3")
    assert relocate_audio(Audio("/musical", "1.mp3"), root_map) == Audio("/musical", "1.mp3")


def test_s3_range_reads_yield_the_same_excerpts_as_a_local_file(tmp_path, s3):
    path = write_audio(
        tmp_path / "long.mp3", np.tile(generate_tones(44100, 20), (2, 1)), 44100, layout="stereo"
    )
    with open_audio(Audio.at(s3.put_object("ranges/เพลง 1+#?.mp3", path.read_bytes()))) as file:
        np.testing.assert_array_equal(extract_excerpts(file, EXCERPT_SPEC), load_excerpts(path))
        assert file.fetched_bytes < 0.3 * path.stat().st_size


def test_flac_without_a_seek_table_takes_about_one_request_per_excerpt(tmp_path, s3, monkeypatch):
    samples = generate_tones(22050, seconds_per_tone=15)
    noise = np.random.default_rng(0).normal(size=len(samples))
    samples += noise * np.geomspace(0.005, 0.05, len(samples))  # the bit rate rises
    path = write_audio(tmp_path / "a.flac", samples, 22050, codec="flac")
    url = s3.put_object("ranges/a.flac", path.read_bytes())
    send_request = Mock(wraps=s3_module.send_presigned_request)
    monkeypatch.setattr(s3_module, "send_presigned_request", send_request)
    with open_audio(Audio.at(url)) as file:
        excerpts = extract_excerpts(file, EXCERPT_SPEC)
    assert measure_frequencies(excerpts) == ASCENDING_FREQUENCIES
    np.testing.assert_array_equal(excerpts, load_excerpts(path))
    assert send_request.call_count <= 18


def test_tagged_mp3_takes_one_request_per_excerpt(tmp_path, s3, monkeypatch):
    path = write_audio(tmp_path / "a.mp3", generate_tones(22050, seconds_per_tone=20), 22050)
    url = s3.put_object("ranges/tagged.mp3", path.read_bytes())
    send_request = Mock(wraps=s3_module.send_presigned_request)
    monkeypatch.setattr(s3_module, "send_presigned_request", send_request)
    with open_audio(Audio.at(url)) as file:
        assert measure_frequencies(extract_excerpts(file, EXCERPT_SPEC)) == ASCENDING_FREQUENCIES
    last_range = f"bytes={path.stat().st_size - 128}-"
    ranges = [call.args[2]["Range"] for call in send_request.call_args_list]
    assert len(ranges) <= 13
    assert not any(byte_range.startswith(last_range) for byte_range in ranges)


def test_s3_errors_are_classified(s3, monkeypatch):
    with pytest.raises(MissingAudioError):
        open_audio(Audio.at("s3://music/gone.mp3"))
    with pytest.raises(SongError, match="empty"):
        open_audio(Audio.at(s3.put_object("empty.mp3", b"")))
    with pytest.raises(UnavailableError, match="NoSuchBucket"):
        open_audio(Audio.at("s3://elsewhere/a.mp3"))


def test_aws_url_is_signed_for_the_bucket_region(monkeypatch):
    monkeypatch.delenv("AWS_ENDPOINT_URL")
    monkeypatch.setattr(
        s3_module, "_create_client", functools.cache(s3_module._create_client.__wrapped__)
    )
    with Stubber(s3_module.get_client()) as stubber:  # no request is sent
        headers = {"HTTPHeaders": {"x-amz-bucket-region": "sa-east-1"}}
        stubber.add_client_error("head_bucket", "403", response_meta=headers)
        url = s3_module.create_presigned_url("samba", "a.mp3")
    assert url.startswith("https://samba.s3.sa-east-1.amazonaws.com/a.mp3?")
    assert "%2Fsa-east-1%2F" in url


def test_invalid_credentials_raise_unavailable_error(s3, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    with pytest.raises(UnavailableError, match="SignatureDoesNotMatch"):
        open_audio(Audio.at(s3.put_object("locked.mp3", b"x")))
