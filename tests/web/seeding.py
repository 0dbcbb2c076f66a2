"""Seeds a catalog for the tests of `genretag serve`."""

import shutil

from genretag.shared.catalog import Catalog
from genretag.shared.catalog.importer import import_songs
from genretag.shared.catalog.sources import register_root
from genretag.shared.location import Audio
from genretag.shared.models import Registry
from genretag.shared.readers import read_source
from genretag.shared.song import Song
from genretag.worker.local_runner import run_local_jobs

XSS_PAYLOAD = "<img src=x onerror=alert(1)>"


def seed_catalog(deployment, sample_directory, trained_settings):
    """Store twelve tagged songs, one undecided and one failed."""
    shutil.copytree(trained_settings.models_url, deployment.home / "models")
    songs = list(read_source(str(sample_directory / "new.csv"), on_error=print))
    songs.append(
        Song("a/ก ?#.mp3", lyrics=f"{XSS_PAYLOAD} zzz", artist="João Ninguém", title=XSS_PAYLOAD)
    )
    songs.append(Song("gone", Audio(str(sample_directory), "gone.mp3")))
    with Catalog(deployment.settings.catalog_url) as catalog:
        import_songs(catalog, songs)
        register_root(catalog, str(sample_directory))
        version = Registry(deployment.settings.models_url).fetch_version("v1")
        run_local_jobs(deployment.settings, catalog, version, stale=False, progress=lambda *_: None)
