"""The time that context adds to `run`, as a share of the time of tagging in the same run.

python -m benchmarks.context_overhead TRACKS LYRICS_TABLE
"""

import sys
import tempfile
from unittest.mock import patch

from benchmarks.common import (
    load_songs,
    print_machine_info,
    print_row,
    time_call,
    write_song_copies,
)
from genretag.shared.catalog import Catalog
from genretag.shared.catalog.context import refresh_context
from genretag.shared.models.resolution import resolve_version
from genretag.worker import local_runner
from harness.deployment import Deployment


def measure_overhead(deployment, songs, song_count, *, lyrics):
    table = write_song_copies(songs, song_count, deployment.home / f"{lyrics}.csv", lyrics=lyrics)
    deployment.run("import", table)
    settings = deployment.settings
    version = resolve_version(settings, None)
    with Catalog(settings.catalog_url) as catalog:
        with patch.object(local_runner, "refresh_context"):
            options = {"stale": False, "progress": lambda *_: None}
            seconds = time_call(local_runner.run_local_jobs, settings, catalog, version, **options)
        return f"{time_call(refresh_context, catalog) / seconds:.1%}"


def main(tracks, lyrics_table):
    print_machine_info()
    with tempfile.TemporaryDirectory() as home, Deployment(home) as deployment:
        print_row("Audio", measure_overhead(deployment, load_songs(tracks), 240, lyrics=False))
        deployment.run("train", lyrics_table, "--promote", "--force")
        songs = load_songs(lyrics_table)
        print_row("Lyrics alone", measure_overhead(deployment, songs, 12_000, lyrics=True))


if __name__ == "__main__":
    main(*sys.argv[1:])
