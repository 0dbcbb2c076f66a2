"""The sources of the head's training clips. docs/not-music.md lists and credits them."""

import io
import os
import subprocess
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator

from genretag.shared.errors import GenretagError
from genretag.shared.readers import read_source
from genretag.shared.sample.synthesis import STYLES, synthesize_audio
from genretag.trainer.not_music import clips
from genretag.trainer.not_music.embedding import ClipSource
from genretag.trainer.not_music.signals import SAMPLE_RATE, SIGNAL_GENERATORS, Waveform

CLIP_SECONDS = 8.1  # four excerpts
# Glob patterns under `usr/share` of the directory into which the Debian packages are extracted.
SPEECH_PATTERNS = {
    "asterisk-en": "asterisk/sounds/en_US_f_Allison/*.g722",
    "asterisk-es": "asterisk/sounds/es_MX_f_Allison/*.g722",
    "asterisk-fr": "asterisk/sounds/fr_CA_f_June/*.g722",
    "fillets-cs": "games/fillets-ng/sound/*/cs/*.ogg",
    "ktuberling": "ktuberling/sounds/*/*",
    "tuxpaint": "tuxpaint/stamps/**/*_desc*.ogg",
    "hedgewars": "games/hedgewars/Data/Sounds/voices/[BCDHMP]*/*.ogg",
}
SPEECH_CLIP_COUNTS = {"fillets-cs": 200, "ktuberling": 150, "tuxpaint": 150, "hedgewars": 80}
MUSIC_PATTERNS = {
    "asterisk-moh": "asterisk/moh/*.g722",
    "fillets-music": "games/fillets-ng/music/*.ogg",
    "drascula-music": "**/drascula/**/*.ogg",
}
ESPEAK_VOICES = ("en-us", "en-gb", "pt-br", "de", "es", "fr", "tr", "id", "sw", "pl")
ESPEAK_VARIANTS = ("m1", "m2", "m3", "m7", "f1", "f2", "f4", "klatt", "klatt3")
ESPEAK_TEXT_PATH = Path("/usr/share/common-licenses/GPL-3")


def find_recordings(debian_root: Path, pattern: str) -> list[Path]:
    """Return the files that match `pattern` under `usr/share` of `debian_root`, or raise."""
    if paths := sorted(
        path for path in (debian_root / "usr/share").glob(pattern) if path.is_file()
    ):
        return paths
    raise GenretagError(
        f"No file matches {debian_root}/usr/share/{pattern}. "
        "Extract the Debian packages that docs/not-music.md lists."
    )


def list_audio_paths(table_path: Path) -> list[Path]:
    """Return the audio files of the songs in the table at `table_path`."""
    songs = read_source(str(table_path), on_error=print)
    return [Path(song.audio.location) for song in songs if song.audio]


def build_file_source(name: str, paths: Sequence[Path]) -> ClipSource:
    """Return a source of music with one unmodified clip for each of `paths`."""
    return ClipSource(name, True, len(paths), lambda _, index: paths[index])


def build_table_source(table_path: Path) -> ClipSource:
    """Return a source of the songs in the table at `table_path`."""
    name = f"{table_path.parent.name}/{table_path.stem}"
    return build_file_source(name, list_audio_paths(table_path))


def iterate_training_sources(
    debian_root: Path, table_paths: Sequence[Path]
) -> Iterator[ClipSource]:
    """Yield the sources of both classes. `table_paths` are tables of real songs."""
    speech = {name: find_recordings(debian_root, glob) for name, glob in SPEECH_PATTERNS.items()}
    for table_path in table_paths:
        yield (songs := build_table_source(table_path))
        paths = list_audio_paths(table_path)
        yield ClipSource(f"{songs.name} degraded", True, 120, partial(_create_music_clip, paths))
        yield ClipSource(f"{songs.name} with speech", True, 42, partial(_mix_speech, speech, paths))
    for name, pattern in MUSIC_PATTERNS.items():
        paths = find_recordings(debian_root, pattern)
        yield ClipSource(name, True, 40, partial(_create_music_clip, paths))
    yield ClipSource("sample songs", True, 180, _create_sample_clip)
    yield ClipSource(
        "singing", True, 120, lambda rng, _: clips.synthesize_singing(rng, CLIP_SECONDS)
    )
    for name, paths in speech.items():
        clip_count = SPEECH_CLIP_COUNTS.get(name, 60)
        yield ClipSource(name, False, clip_count, partial(_create_speech_clip, paths))
    yield ClipSource("espeak-ng", False, 80, partial(_synthesize_speech, debian_root))
    for kind in SIGNAL_GENERATORS:
        clip_count = 240 if kind in ("tone", "beeps") else 100
        yield ClipSource(kind, False, clip_count, partial(_create_signal_clip, kind))


def _create_music_clip(paths: Sequence[Path], rng: Generator, _: int) -> Waveform:
    samples = clips.read_waveform(paths[int(rng.integers(len(paths)))], max_seconds=25)
    return clips.degrade_recording(rng, clips.crop_randomly(rng, samples, CLIP_SECONDS))


def _create_speech_clip(paths: Sequence[Path], rng: Generator, _: int) -> Waveform:
    directory = paths[int(rng.integers(len(paths)))].parent  # a directory has few speakers
    paths = [path for path in paths if path.parent == directory]
    speed = rng.uniform(0.75, 1.2)
    samples = clips.concatenate_utterances(rng, paths, CLIP_SECONDS * speed)
    return clips.degrade_recording(rng, clips.change_speed(samples, speed))


def _mix_speech(
    speech: dict[str, list[Path]], song_paths: Sequence[Path], rng: Generator, index: int
) -> Waveform:
    """Return speech over a song at a similar level, which approximates rap."""
    paths = list(speech.values())[index % len(speech)]
    voice = clips.concatenate_utterances(rng, paths, CLIP_SECONDS)
    song = _create_music_clip(song_paths, rng, index)
    return clips.normalize_level(song) + clips.normalize_level(voice, rng.uniform(-3, 6))


def _create_sample_clip(rng: Generator, index: int) -> Waveform:
    """Return a sample song. Every third one is a mix of two styles."""
    genres = [list(STYLES)[index // 3 % len(STYLES)]]
    genres += [str(rng.choice(list(STYLES)))] * (index % 3 == 0)
    songs = [synthesize_audio(genre, 10_000 + index, 4.1) for genre in genres]
    return clips.change_speed(np.mean(songs, axis=0), 22050 / SAMPLE_RATE)


def _synthesize_speech(debian_root: Path, rng: Generator, _: int) -> Waveform:
    words = ESPEAK_TEXT_PATH.read_text("utf-8").split()
    start = rng.integers(len(words) - 40)
    (data_directory,) = debian_root.glob("usr/lib/*/espeak-ng-data")
    command = [
        str(debian_root / "usr/bin/espeak-ng"),
        f"--path={data_directory.parent}",
        f"-v{rng.choice(ESPEAK_VOICES)}+{rng.choice(ESPEAK_VARIANTS)}",
        f"-s{rng.integers(120, 210)}",
        f"-p{rng.integers(25, 75)}",
        "--stdout",
    ]
    wav = subprocess.run(
        command,
        input=" ".join(words[start : start + 40]).encode(),
        env=os.environ | {"LD_LIBRARY_PATH": str(data_directory.parent)},
        capture_output=True,
        check=True,
    ).stdout
    samples = clips.crop_randomly(rng, clips.read_waveform(io.BytesIO(wav)), CLIP_SECONDS)
    return clips.degrade_recording(rng, samples)


def _create_signal_clip(kind: str, rng: Generator, _: int) -> Waveform:
    samples = SIGNAL_GENERATORS[kind](rng, np.arange(2**16) / SAMPLE_RATE)  # two excerpts
    return clips.degrade_recording(rng, samples) if rng.random() < 0.4 else samples
