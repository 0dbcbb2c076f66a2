"""A starter worker's throughput on the same music in six formats, and its time per stage.

python -m benchmarks.formats MUSIC [--chart docs/formats.svg]

MUSIC is a source of whole tracks. Ten of them are transcoded to each format.
"""

import argparse
import os
import tempfile
from pathlib import Path

import av
import matplotlib
import numpy as np
from matplotlib.figure import Figure

from benchmarks.common import (
    load_songs,
    measure_tagging_rate,
    print_machine_info,
    print_row,
    write_song_copies,
)
from benchmarks.stages import measure_decoding, measure_model_stages
from genretag.shared.sample.generate import flush_encoder
from harness.deployment import Deployment
from harness.servers import Redis

TRACK_COUNT, SONG_COUNT = 10, 900
# The suffix, FFmpeg's encoder, the sample rate and the bit rate.
FORMATS = {
    "MP3, 192 kbit/s": (".mp3", "libmp3lame", 44100, 192_000),
    "AAC, 192 kbit/s": (".m4a", "aac", 44100, 192_000),
    "FLAC": (".flac", "flac", 44100, 0),
    "Ogg Vorbis, as released": None,
    "Opus, 128 kbit/s": (".opus", "libopus", 48000, 128_000),
    "WAV": (".wav", "pcm_s16le", 44100, 0),
}
OVERHEAD_STAGE = "Queue, catalog and IPC"


def transcode_track(source, output_directory, suffix, codec, sr, bit_rate):
    path = output_directory / f"{Path(source).stem}{suffix}"
    with av.open(source) as original, av.open(str(path), "w") as file:
        stream = file.add_stream(codec, rate=sr, layout="stereo", options={"b": str(bit_rate)})
        for frame in original.decode(audio=0):
            frame.pts = None
            file.mux(stream.encode(frame))
        flush_encoder(file, stream)
    return str(path)


def draw_stage_chart(path, stages_by_format):
    style = {"svg.fonttype": "none", "svg.hashsalt": "genretag", "font.size": 10}
    with matplotlib.rc_context(style):
        figure = Figure((7.5, 3), layout="constrained")
        axes, offsets = figure.add_subplot(), 0
        colors = "#2b6cb0", "#f6ad55", "#c05621", "#a0aec0"
        for stage, color in zip(next(iter(stages_by_format.values())), colors, strict=True):
            widths = np.array([stages[stage] for stages in stages_by_format.values()])
            axes.barh(list(stages_by_format), widths, left=offsets, color=color, label=stage)
            offsets += widths
        axes.invert_yaxis()
        axes.set_xlabel("Milliseconds of one core, per song")
        axes.spines[["top", "right"]].set_visible(False)
        figure.legend(loc="outside upper center", ncols=4, frameon=False)
        figure.savefig(path, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))


def main(music, chart_path):
    print_machine_info()
    songs = load_songs(music)
    songs = songs[:: max(1, len(songs) // TRACK_COUNT)][:TRACK_COUNT]
    originals, rates, decode_timings = [song.audio.location for song in songs], {}, {}
    with (
        Redis() as redis,
        tempfile.TemporaryDirectory() as home,
        Deployment(home, broker_url=redis.url) as deployment,
    ):
        files = {
            name: [
                transcode_track(path, deployment.home, *encoding) if encoding else path
                for path in originals
            ]
            for name, encoding in FORMATS.items()
        }
        os.sync()
        deployment.run("models", "starter", "--promote")
        deployment.start("worker")
        measure_tagging_rate(
            deployment, write_song_copies(songs, 64, deployment.home / "warm.csv"), 64
        )
        for index, (name, paths) in enumerate(files.items()):
            table = write_song_copies(
                songs, SONG_COUNT, deployment.home / f"{index}.csv", locations=paths
            )
            rates[name] = measure_tagging_rate(deployment, table, SONG_COUNT)
            decode_timings[name] = np.mean([measure_decoding(path) for path in paths], axis=0)
        assert deployment.read_status()["failed"] == 0

    mp3_rate = next(iter(rates.values()))
    print_row("Format", "Songs/s", "Against MP3", "Decoding, ms", "Lower bound, ms")
    for name, rate in rates.items():
        print_row(
            name,
            f"{rate:.1f}",
            f"{rate / mp3_rate:.0%}",
            *(f"{value:.0f}" for value in decode_timings[name]),
        )
    model_timings, stages_by_format = measure_model_stages(), {}
    for name, rate in rates.items():
        stage_milliseconds = {"Decoding": decode_timings[name][0]} | {
            stage: model_timings[stage].milliseconds for stage in model_timings
        }
        total_milliseconds = 1000 * len(os.sched_getaffinity(0)) / rate
        stages_by_format[name] = stage_milliseconds | {
            OVERHEAD_STAGE: max(0, total_milliseconds - sum(stage_milliseconds.values()))
        }
    print()
    for stage, timing in model_timings.items():
        print_row(stage, *(f"{value:.1f} ms" for value in timing))
    print_row(OVERHEAD_STAGE, f"{next(iter(stages_by_format.values()))[OVERHEAD_STAGE]:.1f} ms")
    if chart_path:
        draw_stage_chart(chart_path, stages_by_format)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("music")
    parser.add_argument("--chart", type=Path)
    options = parser.parse_args()
    main(options.music, options.chart)
