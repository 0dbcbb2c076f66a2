"""Synthetic catalog songs that have a stored embedding, and no audio file."""

import numpy as np
import torch

from genretag.shared.catalog import jobs
from genretag.shared.catalog.claims import JobStore
from genretag.shared.catalog.importer import import_songs
from genretag.shared.encoders.embeddings import EmbeddingCodec
from genretag.shared.inference.music_detection import load_packaged_head
from genretag.shared.location import Audio
from genretag.shared.result import Result, TaggingOutput
from genretag.shared.song import Embedding, Song
from genretag.trainer.recipes.default import Default

VOCABULARY_SIZE, SONGS_PER_ARTIST = 20_000, 10


def generate_embedded_songs(settings, song_count, genre_count, *, word_count=0, noise=4.0):
    """Return labelled songs with `default`'s embedding, and `word_count` words of lyrics.

    An embedding is its genre's centre plus Gaussian `noise`. Words follow Zipf's law, and a
    twentieth of them are keywords of the genre.
    """
    extractors = Default().build_audio_extractors(settings, torch.device("cpu"))
    encoders = {name: extractor.encoder for name, extractor in extractors.items()}
    codec, rng = EmbeddingCodec(encoders), np.random.default_rng(0)
    centres = rng.normal(size=(genre_count, encoders["musicnn"].width))
    letters = list("bcdfghklmnprstwaeiouaeio")
    words = np.array(
        ["".join(rng.choice(letters, length)) for length in rng.integers(3, 8, VOCABULARY_SIZE)]
    )
    keywords = rng.integers(VOCABULARY_SIZE, size=(genre_count, 30))
    songs = []
    for index in range(song_count):
        genre, genre_song_index = index % genre_count, index // genre_count
        word_indices = np.where(
            rng.random(word_count) < 0.05,
            rng.choice(keywords[genre], word_count),
            (VOCABULARY_SIZE ** rng.random(word_count)).astype(int) - 1,
        )
        artist_count = max(3, song_count // genre_count // SONGS_PER_ARTIST)
        songs.append(
            Song(
                str(index),
                audio=Audio(str(settings.home / "unmounted"), f"{index}.mp3"),
                lyrics=" ".join(words[word_indices]) or None,
                labels=(f"Genre {genre}",),
                artist=f"Artist {genre} {genre_song_index % artist_count}",
                language="en",
                embeddings=dict(
                    [codec.pack_embeddings({"musicnn": _draw_music(rng, centres[genre], noise)})]
                ),
            )
        )
    return songs


def _draw_music(rng, centre, noise):
    """Draw embeddings until one is clearly music, so that no song is left undecided for that."""
    while True:
        embedding = rng.normal(centre, noise)
        if load_packaged_head().compute_margins(embedding[None]).item() < -1:
            return embedding


def import_with_embeddings(catalog, songs):
    """Import `songs`, and store a result with each one's embedding, as a worker does."""
    import_songs(catalog, songs)
    embeddings = {song.id: Embedding(*item) for song in songs for item in song.embeddings.items()}
    job_store = JobStore(catalog, 600)
    for batch in list(jobs.queue_waiting_jobs(catalog)):
        claim = job_store.claim_jobs(batch.song_numbers, "starter")
        outputs = {
            job.number: TaggingOutput(
                Result(job.song.id, "undecided", model="starter"), embeddings.get(job.song.id)
            )
            for job in claim.jobs
        }
        job_store.finish_jobs(claim, outputs)
