"""Stores given raw scores in a real catalog, under a version that has context."""

from dataclasses import replace

from genretag.shared.catalog import jobs
from genretag.shared.catalog.claims import JobStore
from genretag.shared.catalog.label_edits import correct_labels
from genretag.shared.catalog.label_events import Change, ChangeKind
from genretag.shared.catalog.results import read_results
from genretag.shared.catalog.songs import get_song_numbers
from genretag.shared.manifest import ContextRule, DecisionRule, Manifest
from genretag.shared.postprocessing.decisions import decide_genres
from genretag.shared.result import Result, TaggingOutput
from genretag.shared.song import Song
from genretag.trainer.training.context import INITIAL_WEIGHTS

GENRES = ["Forró", "Rock", "Samba"]
MANIFEST = Manifest(
    recipe="default",
    created="",
    genres=GENRES,
    encoders={},
    decision=DecisionRule({"lyrics": [0.5] * 3}, 0.45, exclusive=True),
    context=ContextRule(
        replace(INITIAL_WEIGHTS, normalize=True),
        [-0.69] * 3,
        DecisionRule({"context": [0.5] * 3}, 0.45, exclusive=True),
    ),
)
ROCK, SAMBA, UNSURE = (0.03, 0.94, 0.03), (0.03, 0.03, 0.94), (0.3, 0.3, 0.4)
LIKELY_ROCK = (0.15, 0.7, 0.15)


def build_song(id, artist, scores, **fields):
    """Return a song whose lyrics hold its raw scores."""
    return Song(id, lyrics=" ".join(map(str, scores)), artist=artist, **fields)


def build_raw_result(song, manifest=MANIFEST):
    scores = dict(zip(manifest.genres, map(float, song.lyrics.split()), strict=True))
    result = Result(song.id, "pending", labels=song.labels, used=("lyrics",), model="v1")
    result.scores = result.raw_scores = scores
    decide_genres(result, manifest)
    return result


def queue_songs(catalog):
    return [number for batch in jobs.queue_waiting_jobs(catalog) for number in batch.song_numbers]


def tag_songs(catalog, numbers=None, *, manifest=MANIFEST, digest="v1"):
    """Store the raw results of the queued songs `numbers`; by default, of all waiting songs."""
    job_store = JobStore(catalog, 60)
    claim = job_store.claim_jobs(numbers or queue_songs(catalog), digest)
    outputs = {
        job.number: TaggingOutput(build_raw_result(job.song, manifest), None, manifest)
        for job in claim.jobs
    }
    job_store.finish_jobs(claim, outputs)


def label_song(catalog, id, *labels):
    numbers = get_song_numbers(catalog, [id])
    correct_labels(catalog, numbers, labels, Change(ChangeKind.REVIEW))
    return numbers


def read_results_by_id(catalog):
    return {result.id: result for result in read_results(catalog)}
