"""Injects each known fault into a running fleet, then verifies the catalog's results.

    python -m harness.faults [--songs 20000] [--workers 3] [--seed 0] [--outage 15]

Songs are added in waves. Each wave gets one fault while workers hold leases on its songs, and
while `EditorWorkload` saves labels and edits a connected table.
A fault is a function of the injector and a busy worker; its docstring labels its output row.
"""

import argparse
import os
import random
import signal
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from genretag.shared.catalog.statistics import read_status
from genretag.shared.sample.generate import generate_sample_catalog
from genretag.worker import Audio, Client, Song
from harness.context_check import compare_context, has_outdated_context
from harness.deployment import FAULT_INJECTION_PATH, Deployment, read_table, write_table
from harness.editor_workload import EditorWorkload
from harness.servers import S3, Postgres, Redis, wait_until

LEASE_SECONDS = 4
ARTISTS_PER_GENRE = 100
MAX_EDITED_SONGS = 16  # a worker that has tagged more than these has started on the wave
FAULTY_FILES = {"crash": b"CRASH" * 100, "hang": b"HANG!" * 100}


class FaultInjector:
    def __init__(self, stack, *, worker_count, seed, outage_seconds):
        self.random, self.outage_seconds = random.Random(seed), outage_seconds
        self.redis, self.postgres, self.s3 = (
            stack.enter_context(server_class()) for server_class in (Redis, Postgres, S3)
        )
        self.directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self.deployment = stack.enter_context(
            Deployment(
                self.directory / "home",
                catalog_url=self.postgres.create_database(),
                broker_url=self.redis.url,
                models_url=f"s3://{self.s3.bucket}/models",
                lease_seconds=LEASE_SECONDS,
                decode_timeout_seconds=8,
                decoders=1,
            )
        )
        python_path = os.pathsep.join(filter(None, (FAULT_INJECTION_PATH, os.getenv("PYTHONPATH"))))
        self.deployment.environment |= self.s3.environment | {"PYTHONPATH": python_path}
        self._train_two_versions()
        self.client = stack.enter_context(
            Client(self.deployment.settings.model_copy(update={"models_url": "."}))
        )
        self.songs, self.artists = {}, {}
        self.editors = EditorWorkload(
            self.deployment,
            self.client.catalog,
            self.postgres.create_database(),
            self.lyrics,
            self.genres,
            random.Random(seed),
        )
        self.scheduler = self.deployment.start("scheduler", ready=False)
        self.workers = [self.deployment.start("worker", ready=False) for _ in range(worker_count)]
        for service in (self.scheduler, *self.workers):
            service.wait_until_ready()

    def _train_two_versions(self):
        generate_sample_catalog(self.directory, seconds=4)
        rows = read_table(self.directory / "train.csv")
        self.deployment.run(
            "train", write_table(self.directory / "subset.csv", rows[1:]), "--promote"
        )
        self.deployment.run("train", self.directory / "train.csv")
        self.audio_urls = [
            self.s3.put_object(f"audio/{row['id']}.mp3", Path(row["audio"]).read_bytes())
            for row in rows
        ]
        self.genres = sorted({row["genres"] for row in rows})
        self.lyrics = [row["lyrics"] for row in rows[::6]]

    def add_songs(self, songs):
        """Import `songs`, `(audio, lyrics)` pairs by id. The scheduler enqueues them."""
        self.songs |= songs
        for id, (audio, _) in songs.items():  # an artist has one genre, and songs in every wave
            genre = Path(audio).name.partition("-")[0]
            self.artists[id] = f"{genre} {self.random.randrange(ARTISTS_PER_GENRE)}"
        rows = (
            Song(id, Audio.at(audio)._replace(signature="1"), lyrics, artist=self.artists[id])
            for id, (audio, lyrics) in songs.items()
        )
        self.client.add(rows)
        self.editors.grouped_ids += songs.keys() - FAULTY_FILES.keys()

    def read_status(self):
        return read_status(self.client.catalog, None)

    def run_wave(self, song_count, fault):
        """Add songs and inject `fault`. Return the seconds from its end to an empty backlog."""
        first_index, choose_random = len(self.songs), self.random.choice
        self.latest_songs = {
            f"song-{first_index + i}": (choose_random(self.audio_urls), choose_random(self.lyrics))
            for i in range(song_count)
        }
        initial_counts = [worker.get_metric("genretag_batch_songs_sum") for worker in self.workers]

        def find_busy_workers():
            current_counts = (
                worker.get_metric("genretag_batch_songs_sum") for worker in self.workers
            )
            return [
                worker
                for worker, current, initial in zip(
                    self.workers, current_counts, initial_counts, strict=True
                )
                if current > initial + MAX_EDITED_SONGS
            ]

        with self.editors.run_edits():
            self.add_songs(self.latest_songs)
            fault(self, wait_until(find_busy_workers, "a worker to claim songs")[0])
            fault_end_time = time.monotonic()
        wait_until(
            lambda: not any(self.read_status().backlog.jobs.values()),
            "an empty backlog",
            90 + song_count,
            0.3,
        )
        return time.monotonic() - fault_end_time

    def find_problems(self):
        """Return the differences from a fault-free run, and any service's failures."""
        problems = self.editors.wait_for_convergence()
        wait_until(lambda: not has_outdated_context(self.client.catalog), "context", 120, 0.5)
        results = self.deployment.read_results()
        rows = {id: (None, lyrics) for id, lyrics in self.editors.lyrics_by_id.items()}
        if not self.deployment.read_status()["songs"] == len(results) == len(self.songs | rows):
            problems.append("The song count differs from the number imported")
        songs = {id: song for id, song in self.songs.items() if id not in FAULTY_FILES} | rows
        # A row that arrives in the second before workers load a promoted version is tagged by v1.
        v1_songs = {
            id: songs.pop(id) for id in rows if id in results and results[id]["model"] == "v1"
        }
        for version, version_songs in (("v1", v1_songs), ("v2", songs)):
            if version_songs:
                problems += self._compare_results(results, version_songs, version)
        grouped_songs = [
            Song(
                id,
                Audio.at(songs[id][0]),
                songs[id][1],
                self.editors.grouped_labels.get(id, ()),
                artist,
            )
            for id, artist in self.artists.items()
            if id in songs
        ]
        problems += compare_context(self.deployment, self.client.catalog, grouped_songs)
        for id, verb in (("crash", "crashed"), ("hang", "hung")):
            if results[id]["reason"] != f"the song {verb} the decoder 3 times":
                problems.append(f"{id} has the unexpected result {results[id]}")
        problems += [
            f"A service exited:\n{service.log}"
            for service in (self.scheduler, *self.workers)
            if service.process.poll() is not None
        ]
        problems += [
            f"A log contains a secret:\n{service.log}"
            for service in self.deployment.services
            if "-secret" in service.log
        ]
        return problems

    def _compare_results(self, results, songs, version):
        """Yield a message for each of `songs` whose result differs from `genretag tag`'s."""
        id_by_input = {song: str(index) for index, song in enumerate(set(songs.values()))}
        rows = (
            {"id": id, "audio": audio, "lyrics": lyrics}
            for (audio, lyrics), id in id_by_input.items()
        )
        expected_results = self.deployment.read_results(
            "tag", write_table(self.directory / "expected.csv", rows), "--model", version
        )
        for id, song in songs.items():
            result, expected = results[id], expected_results[id_by_input[song]]
            if (
                result["model"] != version
                or (not result["context"] and result["status"] != expected["status"])
                or any(
                    abs(result["raw_scores"][genre] - score) > 1e-3
                    for genre, score in expected["scores"].items()
                )
            ):
                yield f"{id} has result {result}; expected {expected}"


def kill_worker(injector, worker):
    """kill -9 of a worker"""
    worker.kill()
    injector.workers[injector.workers.index(worker)] = injector.deployment.start("worker")


def kill_decoder(injector, worker):
    """kill -9 of a decoder"""
    worker.get_child_processes()[0].kill()


def kill_scheduler(injector, worker):
    """kill -9 of the scheduler"""
    injector.scheduler.kill()
    injector.scheduler = injector.deployment.start("scheduler")


def suspend_worker(injector, worker):
    """A worker suspended past its lease, then resumed"""
    os.kill(worker.process.pid, signal.SIGSTOP)
    time.sleep(LEASE_SECONDS + injector.outage_seconds)
    os.kill(worker.process.pid, signal.SIGCONT)


def flush_redis(injector, worker):
    """Redis flushed"""
    injector.redis.create_client().flushall()


def suspend_redis(injector, worker):
    """Redis suspended"""
    injector.redis.suspend()
    time.sleep(injector.outage_seconds)
    injector.redis.resume()


def create_outage_fault(server_name, description):
    def inject_outage(injector, worker):
        server = getattr(injector, server_name)
        server.stop()
        time.sleep(injector.outage_seconds)
        server.start()

    inject_outage.__doc__ = description
    return inject_outage


def add_faulty_files(injector, worker):
    """A file that crashes the decoder, and one that hangs it"""
    injector.add_songs(
        {id: (injector.s3.put_object(f"{id}.mp3", data), None) for id, data in FAULTY_FILES.items()}
    )


def edit_songs(injector, worker):
    """Songs edited while they are being tagged"""
    choose_random = injector.random.choice
    injector.add_songs(
        {
            id: (choose_random(injector.audio_urls), choose_random(injector.lyrics))
            for id in injector.latest_songs
        }
    )


def promote_version(injector, worker):
    """A promotion during tagging"""
    injector.deployment.run("models", "promote", "v2", "--retag")


FAULTS = [
    *(kill_worker, kill_decoder, kill_scheduler, suspend_worker, flush_redis, suspend_redis),
    create_outage_fault("redis", "Redis restarted, empty"),
    create_outage_fault("postgres", "PostgreSQL crashed, then restarted after the outage"),
    create_outage_fault("s3", "S3 crashed, then restarted after the outage"),
    *(add_faulty_files, edit_songs, promote_version),
]


def run_fault_injection(*, song_count, worker_count, seed, outage_seconds):
    """Print the recovery time for each fault, and return the problems found at the end."""
    with ExitStack() as stack:
        injector = FaultInjector(
            stack, worker_count=worker_count, seed=seed, outage_seconds=outage_seconds
        )
        for fault in injector.random.sample(FAULTS, len(FAULTS)):
            seconds = injector.run_wave(-(-song_count // len(FAULTS)), fault)
            print(f"| {fault.__doc__} | backlog empty {seconds:.0f} s after it ended |", flush=True)
        problems = injector.find_problems()
        status, editors = injector.read_status(), injector.editors
        print(
            f"{status.songs:,} songs, {len(editors.lyrics_by_id):,} of them connected and "
            f"{len(editors.expected_labels | editors.grouped_labels):,} labelled, "
            f"{status.failed} failed, "
            f"{len(problems)} problems"
        )
        return problems


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for option, default in {"songs": 20_000, "workers": 3, "seed": 0, "outage": 15}.items():
        parser.add_argument(f"--{option}", type=int, default=default)
    options = parser.parse_args()
    problems = run_fault_injection(
        song_count=options.songs,
        worker_count=options.workers,
        seed=options.seed,
        outage_seconds=options.outage,
    )
    raise SystemExit("\n".join(problems[:20]) or 0)
