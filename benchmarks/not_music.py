"""The share of clips that the packaged not-music head rejects, on sources it was not fitted on.

python -m benchmarks.not_music DEBIAN_ROOT CACHE_DIRECTORY TABLE... [--train TABLE...]

TABLE holds real songs. Each table after `--train` is measured with a head fitted without its songs.
"""

import argparse
from functools import partial
from pathlib import Path

import av
import numpy as np

from benchmarks.common import print_row
from genretag.shared.inference.music_detection import load_packaged_head
from genretag.trainer.not_music import clips, sources
from genretag.trainer.not_music.embedding import ClipEmbedder, ClipSource
from genretag.trainer.not_music.fit import fit_on_sources
from genretag.trainer.not_music.signals import SAMPLE_RATE, draw_log_uniform

CLIP_SECONDS = 12.2
SPEECH_SOURCES = {
    "asterisk-it": ("asterisk/sounds/it_IT_m_Carlo/*.g722", 40),
    "asterisk-ru": ("asterisk/sounds/ru_RU_f_IvrvoiceRU/*.g722", 40),
    "fillets-nl": ("games/fillets-ng/sound/*/nl/*.ogg", 40),
    "pocketsphinx": ("pocketsphinx/test/data/*/*.wav", 15),
    "festvox-ru": ("festival/voices/russian/*/wav/*.wav", 30),
    "asterisk-es-co": ("asterisk/sounds/es/*.gsm", 15),
    "asterisk-fr-armelle": ("asterisk/sounds/fr/*.gsm", 15),
    "codec2": ("codec2/wav/*.wav", 25),
}
MUSIC_PATTERNS = {
    "singularity-music": "games/singularity/music/**/*.ogg",
    "hyperrogue-music": "hyperrogue/music/hr3-*.ogg",
}
# FFmpeg source filters. {f} is a frequency in Hz, {p} a period in seconds, and {n} a random seed.
SIGNAL_FILTERS = {
    "sine": ("sine", "frequency={f}"),
    "sine with a beep": ("sine", "frequency={f}:beep_factor=2"),
    **{
        f"{color} noise": ("anoisesrc", f"color={color}:seed={{n}}")
        for color in ("white", "pink", "brown", "blue", "violet", "velvet")
    },
    **{
        name: ("aevalsrc", f"exprs='{expression}'")
        for name, expression in {
            "square wave": "sgn(sin(2*PI*{f}*t))",
            "pulse wave": "lt(mod({f}/4*t,1),0.15)",
            "logarithmic sweep": "sin(2*PI*20*{p}*4*(exp(mod(t,{p}*24)/({p}*4))-1))",
            "tremolo tone": "sin(2*PI*{f}*t)*(1+sin(2*PI*4*t/{p}))",
            "warble tone": "sin(2*PI*{f}*t+{f}/80*sin(2*PI*8*t))",
            "busy tone": "(sin(2*PI*480*t)+sin(2*PI*620*t))*lt(mod(t/{p},1),0.5)",
            "ringback tone": "(sin(2*PI*440*t)+sin(2*PI*480*t))*lt(mod(t/{p},6),2)",
            "time pips": "sin(2*PI*{f}*t)*lt(mod(t,1),0.1)",
            "Morse code": "sin(2*PI*(500+{f}/8)*t)*gt(sin(pow(floor(t*12/{p}),2)),-0.2)",
            "intermodulation test": "4*sin(2*PI*60*t)+sin(2*PI*(7000-{f})*t)",
            "stepped tones": "sin(2*PI*63*pow(2,mod(floor(t/{p}/2),7))*t)",
            "timecode": "sgn(sin(2*PI*1000*t*(1+gt(sin(pow(mod(floor(t*2000),80),2)+{n}),0))))",
        }.items()
    },
}
CLIPS_PER_SIGNAL = 8


def create_speech_clip(paths, rng, _):
    return clips.concatenate_utterances(rng, paths, CLIP_SECONDS)


def create_signal_clip(rng, index):
    name, template = list(SIGNAL_FILTERS.values())[index // CLIPS_PER_SIGNAL]
    options = template.format(
        f=draw_log_uniform(rng, 80, 4000), p=rng.uniform(0.5, 1.5), n=rng.integers(10_000)
    )
    graph = av.filter.Graph()
    graph.link_nodes(
        graph.add(name, f"{options}:sample_rate={SAMPLE_RATE}"), graph.add("abuffersink")
    ).configure()
    blocks = []
    while sum(map(len, blocks)) < CLIP_SECONDS * SAMPLE_RATE:
        blocks.append(graph.pull().to_ndarray()[0].astype(np.float32))
    return np.concatenate(blocks)


def print_rejections(name, head, embeddings):
    """Print the row for the clips in `embeddings`, and return the mask of the rejected ones."""
    is_rejected = head.compute_margins(np.stack([clip.mean(0) for clip in embeddings])) > 0
    print_row(name, len(is_rejected), is_rejected.sum(), f"{is_rejected.mean():.1%}")
    return is_rejected


def measure_held_out_tables(embedder, debian_root, table_paths):
    """Measure each table with a head fitted on the other tables."""
    for table_path in table_paths:
        head = fit_on_sources(embedder, debian_root, [p for p in table_paths if p != table_path])
        source = sources.build_table_source(table_path)
        print_rejections(f"{source.name}, left out", head, embedder.embed_source(source))


def main(debian_root, cache_directory, tables, train):
    embedder, head = ClipEmbedder(cache_directory), load_packaged_head()
    print_row("Source", "Clips", "Rejected", "Share")
    speech = []
    for name, (pattern, clip_count) in SPEECH_SOURCES.items():
        create_clip = partial(create_speech_clip, sources.find_recordings(debian_root, pattern))
        embeddings = embedder.embed_source(ClipSource(name, False, clip_count, create_clip))
        print_rejections(name, head, embeddings)
        speech += embeddings
    clip_count = len(SIGNAL_FILTERS) * CLIPS_PER_SIGNAL
    signals = embedder.embed_source(ClipSource("FFmpeg", False, clip_count, create_signal_clip))
    masks = print_rejections("FFmpeg's signals", head, signals).reshape(-1, CLIPS_PER_SIGNAL)
    print_rejections("All speech and signals", head, speech + signals)
    songs = []
    for source in map(sources.build_table_source, tables):
        songs += (embeddings := embedder.embed_source(source))
        print_rejections(source.name, head, embeddings)
    print_rejections("All songs", head, songs)
    introduced_songs = [
        np.concatenate([speech[index % len(speech)][:3], song[3:]])
        for index, song in enumerate(songs)
    ]
    print_rejections("Songs whose first quarter is speech", head, introduced_songs)
    print_rejections("4 s of each song", head, [song[5:7] for song in songs if len(song) > 6])
    for name, pattern in MUSIC_PATTERNS.items():
        source = sources.build_file_source(name, sources.find_recordings(debian_root, pattern))
        print_rejections(name, head, embedder.embed_source(source))
    if train:
        measure_held_out_tables(embedder, debian_root, train)
    accepted_counts = dict(zip(SIGNAL_FILTERS, (~masks).sum(1).tolist(), strict=True))
    print("\nSignals accepted as music:", {k: n for k, n in accepted_counts.items() if n})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("debian_root", type=Path)
    parser.add_argument("cache_directory", type=Path)
    parser.add_argument("tables", type=Path, nargs="+")
    parser.add_argument("--train", type=Path, nargs="+")
    main(**vars(parser.parse_args()))
