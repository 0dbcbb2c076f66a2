"""The starter's scores on the same songs in other encodings and in corrupt files.

python -m benchmarks.robustness TRACKS [DIRECTORY]

DIRECTORY contains arbitrary files, whose results are counted by status and reason.
"""

import io
import sys
import tempfile
from collections import Counter
from pathlib import Path

import av
import mediafile
import numpy as np
import soundfile
import soxr

from benchmarks.common import load_songs, print_row
from genretag.shared.audio.decoder import AudioDecoder
from genretag.shared.inference.tagger import Tagger
from genretag.shared.sample.generate import flush_encoder
from genretag.shared.settings import Settings
from harness.deployment import Deployment

SAMPLE_RATE = 44100
COVER_ART = b"\x89PNG\r\n\x1a\n" + bytes(2_000_000)


def encode_audio(
    path, samples, codec, *, sr=SAMPLE_RATE, layout="stereo", bit_rate=192_000, vbr=False
):
    channels = np.tile(
        soxr.resample(samples, SAMPLE_RATE, sr), (av.AudioLayout(layout).nb_channels, 1)
    )
    with av.open(str(path), "w", container_options={"write_xing": "0"} if vbr else {}) as file:
        options = {"flags": "+qscale", "global_quality": "472"} if vbr else {"b": str(bit_rate)}
        stream = file.add_stream(codec, rate=sr, layout=layout, options=options)
        frame = av.AudioFrame.from_ndarray(channels, format="fltp", layout=layout)
        frame.sample_rate, frame.pts = sr, 0
        file.mux(stream.encode(frame))
        flush_encoder(file, stream)
    return path


def generate_variants(original, directory):
    with io.FileIO(original) as file, AudioDecoder(file, SAMPLE_RATE, lambda: None) as decoder:
        samples = 0.5 * np.concatenate(list(decoder.iterate_blocks()))
    data, silence = original.read_bytes(), np.zeros(300 * SAMPLE_RATE, np.float32)

    def write_samples(name, samples, sr=SAMPLE_RATE, subtype="FLOAT"):
        soundfile.write(directory / name, samples, sr, subtype=subtype)
        return directory / name

    def write_bytes(name, content):
        (directory / name).write_bytes(content)
        return directory / name

    yield (
        "VBR MP3 without a length header",
        encode_audio(directory / "vbr.mp3", samples, "mp3", vbr=True),
    )
    yield "AAC", encode_audio(directory / "a.m4a", samples, "aac", layout="mono", bit_rate=96_000)
    yield "FLAC", (flac := write_samples("a.flac", samples, subtype="PCM_16"))
    yield (
        "Opus",
        encode_audio(
            directory / "a.opus", samples, "libopus", sr=48000, layout="mono", bit_rate=64_000
        ),
    )
    yield "WMA", encode_audio(directory / "a.wma", samples, "wmav2")
    yield "5.1", encode_audio(directory / "six.wav", samples, "pcm_s16le", layout="5.1")
    yield (
        "96 kHz, 24-bit",
        write_samples("96.wav", soxr.resample(samples, SAMPLE_RATE, 96000), 96000, "PCM_24"),
    )
    yield "A wrong extension", write_bytes("really mp3.flac", data)
    tags = mediafile.MediaFile(write_bytes("art.mp3", data))
    tags.art = COVER_ART
    tags.save()
    yield "2 MB of cover art", directory / "art.mp3"
    yield "The last tenth missing", write_bytes("cut.mp3", data[: len(data) * 9 // 10])
    wrong_duration_flac = bytearray(flac.read_bytes())
    wrong_duration_flac[22:26] = (len(samples) // 4).to_bytes(4)
    yield (
        "A header with a quarter of the duration",
        write_bytes("wrong duration.flac", wrong_duration_flac),
    )
    noise, middle = np.random.default_rng(0).bytes(100_000), len(data) // 2
    yield (
        "100 kB of damage",
        write_bytes("damaged.mp3", data[:middle] + noise + data[middle + len(noise) :]),
    )
    yield (
        "NaN samples",
        write_samples("nan.wav", np.where(np.arange(len(samples)) % 50_000, samples, np.nan)),
    )
    yield (
        "Channels in opposite phase",
        write_samples("phase.wav", np.stack([samples, -samples], axis=1)),
    )
    yield (
        "Five minutes of silence first",
        write_samples("late.wav", np.concatenate([silence, samples])),
    )
    yield (
        "Its last third as a hidden track",
        write_samples("hidden.wav", np.insert(samples, len(samples) * 2 // 3, silence)),
    )


def measure_decoder_memory(deployment, path):
    """Return the peak resident memory, in MB, of a decoder that processes `path`."""
    with Tagger(
        "starter", settings=deployment.settings.model_copy(update={"decoders": 1})
    ) as tagger:
        assert tagger.tag(path).status != "failed"
        (connection,) = tagger._pipeline._pool._connections
        status = Path(f"/proc/{connection._process.pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) / 1000


def main(tracks, extra_directory=None):
    agreement_counts, max_changes = Counter(), Counter()
    songs = load_songs(tracks)
    with (
        tempfile.TemporaryDirectory() as temporary_directory,
        Tagger("starter", settings=Settings()) as tagger,
    ):
        for song in songs:
            expected = tagger.tag(song.audio.location).scores
            for name, path in generate_variants(
                Path(song.audio.location), Path(temporary_directory)
            ):
                actual = tagger.tag(path).scores
                top_genre = max(actual, key=actual.get)
                agreement_counts[name] += top_genre == max(expected, key=expected.get)
                max_changes[name] = max(
                    max_changes[name], *(abs(actual[genre] - expected[genre]) for genre in actual)
                )
        print_row("File", f"Same top genre, of {len(songs)}", "Largest change in a score")
        for name, count in agreement_counts.items():
            print_row(name, count, f"{max_changes[name]:.2f}")

        song_path = Path(temporary_directory, "vbr.mp3")
        mix_path = Path(temporary_directory, "mix.mp3")
        with av.open(str(song_path)) as file:
            seconds = (
                sum(packet.duration or 0 for packet in file.demux()) * file.streams[0].time_base
            )
        mix_path.write_bytes(song_path.read_bytes() * round(3 * 3600 / seconds))
        peaks = (
            measure_decoder_memory(Deployment(temporary_directory), path)
            for path in (song_path, mix_path)
        )
        print(
            "\nA decoder's peak: {:.0f} MB for one song, {:.0f} MB for three hours.".format(*peaks)
        )

        if extra_directory:
            outcomes = Counter(
                (result.status, result.reason) for result in tagger.tag_all(extra_directory)
            )
            for (status, reason), count in outcomes.most_common():
                print_row(count, status, reason or "")


if __name__ == "__main__":
    main(*sys.argv[1:])
