"""Generate `data/`: catalogs and model versions as release 0.1.0 stored them.

This script runs against commit 8659226 and imports that commit's internal names, so refactorings
must not update its imports. Never regenerate the data with later code. From a checkout of 8659226:

    PYTHONPATH=$PWD/.typing:$PWD python PATH/TO/generate.py OUTPUT_DIRECTORY

It needs PostgreSQL 15, and permission to create /music, which it deletes on exit. Catalogs and
manifests store absolute paths, and that root keeps them independent of the generating host.

All audio and lyrics are synthetic. The pretrained musicnn weights are omitted from the archive.
"""

import json
import lzma
import os
import shutil
import sqlite3
import subprocess
import sys
import tarfile
import tomllib
from contextlib import closing
from dataclasses import replace
from importlib import resources
from pathlib import Path

import httpx
import mediafile
import numpy as np
import psycopg
import safetensors.torch
import torch
import transformers

from genretag.shared.catalog import queueing
from genretag.shared.catalog.ledger import Ledger
from genretag.shared.genres import Taxonomy
from genretag.shared.manifest import sha256
from genretag.shared.registry import Registry
from genretag.shared.sample.generate import SR, generate, write_audio
from genretag.shared.sample.synth import synthesise
from genretag.shared.settings import Settings
from genretag.shared.sources import read_source
from genretag.shared.sources.genre_list import read_genre_list
from genretag.shared.starter import starter_version
from genretag.trainer.plan import Plan
from genretag.trainer.train import train
from genretag.worker import Audio, Client, Song, Tagger
from harness import tiny_transformers
from harness.servers import Postgres, find_program
from harness.site import Site, write_table
from tests.trainer.synthetic_songs import made_up_songs

ROOT = Path("/music")
MODELS = ROOT / "models"
MODIFICATION_TIME = 1_700_000_000
GENRES = ("Lukthung", "Samba", "Metal")
GENRE_LIST = """genre,aliases,parent
Lukthung,ลูกทุ่ง; luk thung,Thai Country
Mor Lam,หมอลำ,Thai Country
Samba,samba de roda,Música Brasileira
Forró,,Música Brasileira
"""
SAMPLE_LYRICS = tomllib.loads(
    (resources.files("genretag.shared.sample") / "lyrics.toml").read_text("utf-8")
)


def get_lyrics(*genres):
    return "\n".join(line for genre in genres for line in SAMPLE_LYRICS[genre]["lines"][:4])


def write_clip(relative_path, *genres, seconds=4):
    """Mix `genres`, so that scores are away from 0 and 1 and sensitive to preprocessing."""
    seed = sum(relative_path.encode())
    samples = np.mean([synthesise(genre, seed, seconds, SR) for genre in genres], axis=0)
    return write_audio(ROOT / relative_path, samples.astype(np.float32))


def write_music():
    for directory in ("library", "tagged", "tracks", "incoming", "scoring"):
        (ROOT / directory).mkdir()
    for index, genre in enumerate(GENRES):
        write_clip(f"library/{index}.mp3", genre)
        write_clip(f"tracks/{index}.mp3", genre)
        write_clip(f"scoring/{index}.mp3", genre, GENRES[index - 1], seconds=6 + 12 * index)
    tags = mediafile.MediaFile(write_clip("tagged/เพลง.mp3", "Lukthung"))
    tags.update({"artist": "ศิลปิน", "genres": ["หมอลำ"], "lyrics": get_lyrics("Lukthung")})
    tags.save()
    write_clip("incoming/new.mp3", "Samba")
    write_audio(ROOT / "incoming/short.mp3", synthesise("Metal", 0, 4, SR)[: SR // 5])
    write_audio(ROOT / "incoming/silent.mp3", np.zeros(2 * SR, np.float32))
    (ROOT / "incoming/empty.mp3").touch()
    (ROOT / "incoming/corrupt.mp3").write_text("not audio\n" * 100)
    (ROOT / "incoming/directory.mp3").mkdir()
    (ROOT / "genres.csv").write_text(GENRE_LIST, "utf-8")
    for path in ROOT.rglob("*.mp3"):
        os.utime(path, (MODIFICATION_TIME, MODIFICATION_TIME))


def save_transformers(texts):
    """Save randomly initialized Whisper, BERT and GPT-2 models, and return their directories."""
    whisper = transformers.WhisperConfig(
        d_model=16,
        encoder_ffn_dim=32,
        encoder_layers=2,
        decoder_layers=1,
        encoder_attention_heads=2,
        decoder_attention_heads=2,
    )
    bert = transformers.BertConfig(
        vocab_size=500,
        hidden_size=32,
        intermediate_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
    )
    extractor, save = transformers.WhisperFeatureExtractor(), tiny_transformers._saved
    return (
        save(ROOT / "whisper", transformers.WhisperModel, whisper, extractor),
        save(ROOT / "bert", transformers.BertModel, bert, tiny_transformers._tokenizer(texts)),
        tiny_transformers.tiny_gpt2(ROOT / "gpt2", texts),
    )


def quantize_weights(data):
    """Round each large tensor to 15 levels, so that the file compresses."""
    tensors = safetensors.torch.load(data)
    for name, tensor in tensors.items():
        if tensor.numel() > 5000:
            step = tensor.abs().max() / 7
            tensors[name] = torch.round(tensor / step) * step
    return safetensors.torch.save(tensors)


def publish_versions(settings):
    """Publish the starter as v1, `default` as v2, and then the other recipes."""
    generate(ROOT / "sample", seconds=4)
    songs = [
        replace(song, lyrics=f"{song.lyrics}\n" * 4)
        for song in read_source(str(ROOT / "sample/train.csv"), on_problem=sys.exit)
        if song.labels[0] in GENRES
    ]
    bilingual_songs = [
        *made_up_songs(240, clarity=0.2),
        *made_up_songs(120, clarity=0.2, language="pt", seed=1, turn=1),
    ]
    whisper, bert, gpt2 = save_transformers([song.lyrics for song in songs])
    plans = [
        Plan(taxonomy=Taxonomy(read_genre_list(ROOT / "genres.csv"))),
        Plan(recipe="accurate", options={"audio_model": whisper, "text_model": bert}),
        Plan(recipe="combined", options={"epochs": 4}),
        Plan(recipe="distilgpt2", options={"epochs": 30, "text_model": gpt2}),
        Plan(recipe="mfcc-forest"),
        Plan(recipe="mfcc-poly-svm"),
        Plan(recipe="tfidf-logistic", genre="Samba"),
        Plan(recipe="bow-mlp", options={"epochs": 30}, by_language=True),
    ]
    registry, starter = Registry(settings.models_url), starter_version(settings)
    registry.publish(starter.manifest, starter.files)
    for plan in plans:
        manifest, files = train(settings, bilingual_songs if plan.by_language else songs, plan)
        assert bool(manifest.specialists) == plan.by_language
        if (name := "spectro.safetensors") in files:
            files[name] = quantize_weights(files[name])
            manifest = replace(manifest, files=manifest.files | {name: sha256(files[name])})
        print(registry.publish(manifest, files), plan.recipe, flush=True)
    publish_version_with_parents(settings, songs)


def publish_version_with_parents(settings, songs):
    taxonomy = Taxonomy(read_genre_list(ROOT / "genres.csv"))
    songs = [replace(song, labels=taxonomy.resolve(song.labels)) for song in songs]
    manifest, files = train(settings, songs, Plan(recipe="tfidf-bayes", taxonomy=taxonomy))
    assert any(parent is not None for parent in manifest.decision.parents)
    Registry(settings.models_url).publish(manifest, files)


def score_versions(settings):
    inputs = [
        {"audio": "scoring/0.mp3"},
        {"audio": "scoring/1.mp3", "lyrics": get_lyrics("Samba", "Sertanejo")},
        {"audio": "scoring/2.mp3", "lyrics": get_lyrics("Metal")},
        {"lyrics": get_lyrics("Lukthung", "Thai Rock")},
        {"lyrics": get_lyrics("Lukthung", "Samba", "Metal")},
    ]
    lyrics = made_up_songs(9, seed=2)[0].lyrics
    bilingual_inputs = [{"lyrics": lyrics, "language": language} for language in ("en", "pt")]
    registry, versions = Registry(settings.models_url), {}
    for name in registry.names():
        manifest, cases = registry.describe(name).manifest, []
        with Tagger(name, settings=settings) as tagger:
            for song in bilingual_inputs if manifest.specialists else inputs:
                audio = {"audio": ROOT / song["audio"]} if "audio" in song else {}
                cases.append({"input": song, "result": tagger.tag(**song | audio).as_dict()})
        versions[name] = {"recipe": manifest.recipe, "cases": cases}
    return versions


def execute_sql(url, statement):
    is_sqlite = url.startswith("sqlite")
    connection = (
        sqlite3.connect(url.removeprefix("sqlite:///")) if is_sqlite else psycopg.connect(url)
    )
    with closing(connection):
        connection.execute(statement)
        connection.commit()


def import_rows(site, directory, rows):
    columns = ("id", "audio", "lyrics", "genres", "artist", "title", "language")
    rows = [dict.fromkeys(columns, "") | row for row in rows]
    site.run("import", write_table(ROOT / directory / "songs.csv", rows))
    (ROOT / directory / "songs.csv").unlink()


def populate_catalog(site, url):
    registry = Registry(str(MODELS))
    (MODELS / "production.json").unlink(missing_ok=True)
    site.run("genres", ROOT / "genres.csv")

    # The starter tags these songs, so they are stale once v2 is in production.
    registry.promote(registry.fetch("v1"))
    import_rows(site, "library", [{"id": "stale", "audio": "0.mp3"}])
    execute_sql(
        url,
        "CREATE TABLE tracks "
        "(id integer PRIMARY KEY, file text, artist text, genres text, tag varchar(60))",
    )
    execute_sql(url, "INSERT INTO tracks VALUES (1, '2.mp3', 'Retagged', NULL, NULL)")
    site.run("sources", "add", "tracks", "--table", "tracks", "--audio-root", ROOT / "tracks")
    site.run("sources", "write-back", "tracks", "tag")
    site.run("run")

    registry.promote(registry.fetch("v2"))
    thai, portuguese, english = map(get_lyrics, GENRES)
    library = [
        {"id": "imported", "audio": "0.mp3", "lyrics": thai, "genres": "ลูกทุ่ง; Pop"},
        {"id": "corrected", "audio": "1.mp3", "lyrics": portuguese, "artist": "João d'Água"},
        {"id": "corrected-over-imported", "audio": "2.mp3", "genres": "Hip Hop"},
        {"id": "007", "audio": "2.mp3", "lyrics": english, "title": "Leading zeros"},
        {"id": "lyrics-only", "lyrics": portuguese, "language": "pt-BR"},
        {"id": "changed", "audio": "1.mp3", "lyrics": english},
        {"id": "unknown-words", "lyrics": "съешь же ещё этих мягких французских булок да выпей"},
        {"id": "no-input", "genres": "hip-hop"},
    ]
    import_rows(site, "library", library)
    faults = ("missing", "empty", "corrupt", "directory", "silent", "short")
    incoming = [{"id": fault, "audio": f"{fault}.mp3"} for fault in faults]
    incoming.append({"id": "corrupt-with-lyrics", "audio": "corrupt.mp3", "lyrics": thai})
    import_rows(site, "incoming", incoming)
    site.run("import", ROOT / "tagged", "--trust-tags")
    execute_sql(
        url,
        """INSERT INTO tracks VALUES
        (2, '0.mp3', 'Predicted', NULL, NULL),
        (3, '1.mp3', 'Stated', 'samba de roda', NULL),
        (4, '2.mp3', 'Cell edited', NULL, NULL),
        (5, '0.mp3', 'Corrected', NULL, NULL),
        (6, '1.mp3', 'Corrected over stated', 'Pop', NULL),
        (7, '2.mp3', 'Parked', 'Pop', NULL),
        (8, '1.mp3', 'Cell cleared', NULL, NULL),
        (9, '0.mp3', 'Cell filled before write-back', NULL, 'Jazz')""",
    )
    site.run("run", expect=1)

    address = site.serve()
    corrections = {
        "corrected": ["Forró"],
        "corrected-over-imported": ["Metal", "Punk"],
        "5": ["หมอลำ"],
        "6": ["Samba"],
        "7": ["Blues"],
    }
    for song_id, genres in corrections.items():
        body = {"id": song_id, "genres": genres}
        httpx.put(f"{address}/api/labels", json=body, trust_env=False).raise_for_status()
    site.services[-1].stop()
    site.run("sources", "sync")
    execute_sql(url, "UPDATE tracks SET tag = 'Punk' WHERE id = 4")
    execute_sql(url, "UPDATE tracks SET tag = NULL WHERE id = 8")
    execute_sql(url, "DELETE FROM tracks WHERE id = 7")
    site.run("sources", "sync")
    create_jobs(site, registry.describe("v2").digest)


def create_jobs(site, model_digest):
    """Leave a job in every state and of every priority."""
    with Client(site.settings, needs_broker=False) as client:

        def add_song(song_id):
            client.add([Song(song_id, Audio(str(ROOT / "incoming"), "new.mp3"))])

        add_song("job-cancelled")
        client.enqueue(["job-cancelled"])
        client.cancel()
        for song_id in ("job-queued", "job-urgent", "job-running", "job-deferred"):
            add_song(song_id)
            client.enqueue([song_id], urgent=song_id == "job-urgent")
        ledger = Ledger(client.catalog, lease_seconds=1)
        ledger.claim(client.numbers(["job-running"]), model_digest)
        deferred = client.numbers(["job-deferred"])
        reason = "/music/incoming is missing or empty. Mount it, or map it with GENRETAG_ROOT_MAP."
        ledger.defer(ledger.claim(deferred, model_digest), {reason: deferred})
        stale = queueing.stale(model_digest)
        list(queueing.queue_results(client.catalog, stale, queueing.Priority.RETAG, model_digest))
        add_song("job-new")
        client.add([Song("changed", lyrics=get_lyrics("Samba"))])


def dump_catalog(url, output_directory):
    if url.startswith("sqlite"):
        path = Path(url.removeprefix("sqlite:///"))
        execute_sql(url, "PRAGMA wal_checkpoint(TRUNCATE)")
        (output_directory / "sqlite.db.xz").write_bytes(lzma.compress(path.read_bytes()))
        return
    command = [find_program("pg_dump"), "--no-owner", "--no-privileges", "--column-inserts", url]
    lines = subprocess.check_output(command, encoding="utf-8").splitlines(keepends=True)
    # Without psql's meta-commands, any client can execute the dump.
    omitted = ("\\restrict", "\\unrestrict", "-- Dumped")
    dump = "".join(line for line in lines if not line.startswith(omitted))
    (output_directory / "postgresql.sql").write_text(dump, "utf-8")


def generate_catalog(url, output_directory):
    backend = url.partition(":")[0]
    with Site(ROOT / backend, catalog_url=url, models_url=MODELS, decoders=1) as site:
        populate_catalog(site, url)
        dump_catalog(url, output_directory)
        expected = {
            "export": site.results(),
            "status": site.status(),
            "sources": json.loads(site.run("sources", "list", "--json").stdout),
            "genres": site.run("genres").stdout.splitlines()[1:],
        }
        del expected["status"]["backlog"]["oldest_seconds"]
        site.run("run")
        expected["export_after_run"] = site.results()
    write_json(output_directory / f"{backend}.json", expected)


def write_json(path, value):
    path.write_text(json.dumps(value, ensure_ascii=False, indent=1) + "\n", "utf-8")


def write_archive(path, directories):
    def filter_member(member):
        if member.name.endswith("/musicnn.safetensors"):
            return None
        owner = {"uid": 0, "gid": 0, "uname": "", "gname": ""}
        return member.replace(**owner, mtime=MODIFICATION_TIME, deep=False)

    with tarfile.open(path, "w:xz") as archive:
        for directory in directories:
            archive.add(ROOT / directory, directory, filter=filter_member)


def generate_fixtures(output_directory):
    output_directory.mkdir(parents=True, exist_ok=True)
    settings = Settings(home=ROOT / "home", models_url=str(MODELS), decoders=1, device="cpu")
    write_music()
    publish_versions(settings)
    write_json(output_directory / "scores.json", score_versions(settings))
    generate_catalog(f"sqlite:///{ROOT}/catalog.db", output_directory)
    with Postgres() as server:
        generate_catalog(server.new_database(), output_directory)
    write_archive(output_directory / "models.tar.xz", ["models"])
    audio_directories = ["library", "tagged", "tracks", "incoming", "scoring"]
    write_archive(output_directory / "music.tar.xz", audio_directories)


if __name__ == "__main__":
    ROOT.mkdir()
    try:
        generate_fixtures(Path(sys.argv[1]))
    finally:
        shutil.rmtree(ROOT)
