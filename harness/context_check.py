"""Compares a catalog's context with that of a run without faults."""

from sqlalchemy import select

from genretag.shared.catalog import schema
from genretag.shared.catalog.results import read_results
from genretag.shared.manifest import parse_manifest
from genretag.shared.postprocessing.decisions import Sibling, apply_context
from harness.deployment import write_table

RETAGGED_SONG_COUNT = 300
MAX_SCORE_DIFFERENCE = 0.005  # context amplifies the rounding differences of raw scores


def has_outdated_context(catalog):
    tables = schema.context_log, schema.dirty_artists
    return any(catalog.fetch_rows(select(table).limit(1)) for table in tables)


def compare_context(deployment, catalog, songs):
    """Yield the differences of `songs`, which have their expected labels, from a quiet run.

    All must equal a recomputation from their raw scores exactly. Some artists' songs are also
    tagged again from their files.
    """
    stored, recomputed = ({r.id: r for r in read_results(catalog)} for _ in range(2))
    query = select(schema.context_models.c.manifest).where(
        schema.context_models.c.digest == schema.results.c.model_digest,
        schema.results.c.model == stored[songs[0].id].model,
    )
    manifest = parse_manifest(catalog.fetch_scalar(query.limit(1)).encode())
    apply_context([Sibling.from_song(song, recomputed[song.id]) for song in songs], manifest)
    for song in songs:
        if (result := stored[song.id]) != recomputed[song.id] or result.labels != song.labels:
            yield f"{result} differs from {recomputed[song.id]}, with labels {song.labels}"
    if not any(result.context and result.context.artist_labels for result in stored.values()):
        yield "No label counted as context"

    songs = sorted(songs, key=lambda song: song.artist[::-1])  # mixes the genres
    artists = {song.artist for song in songs[:RETAGGED_SONG_COUNT]}
    rows = (
        {"id": s.id, "audio": s.audio.location, "lyrics": s.lyrics, "artist": s.artist}
        | {"genres": ";".join(s.labels)}
        for s in songs
        if s.artist in artists
    )
    table = write_table(deployment.home / "quiet.csv", rows)
    for id, expected in deployment.read_results("tag", table).items():
        result = stored[id].as_dict()
        difference = max(abs(result["scores"][g] - x) for g, x in expected["scores"].items())
        if result["context"] != expected["context"] or difference > MAX_SCORE_DIFFERENCE:
            yield f"{id} has result {result}; expected {expected}"
