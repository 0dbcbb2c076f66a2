"""The checks of `genretag doctor`: each dependency of an installation, as seen from this host."""

from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from typing import Literal, NamedTuple

import joblib

from genretag.shared.audio.files import open_audio
from genretag.shared.catalog import Catalog, SongFilter
from genretag.shared.catalog.songs import sample_songs
from genretag.shared.catalog.statistics import read_status
from genretag.shared.errors import GenretagError, SongError, UnavailableError
from genretag.shared.location import relocate_audio
from genretag.shared.models import Registry
from genretag.shared.models.registry import NO_PRODUCTION_MESSAGE
from genretag.shared.settings import Settings
from genretag.worker.broker import Broker

AUDIO_SAMPLE_SIZE = 20


class CheckResult(NamedTuple):
    """One line of the report. `FIX` marks an error."""

    level: Literal["ok", "note", "FIX"]
    message: str


def run_diagnostics(settings: Settings) -> Iterator[tuple[str, CheckResult]]:
    """Run every check, and yield each result with the name of its component."""
    for component, check in CHECKS.items():
        try:
            yield from ((component, result) for result in check(settings))
        except (GenretagError, OSError) as error:
            yield component, CheckResult("FIX", str(error))


def _check_catalog(settings: Settings) -> Iterator[CheckResult]:
    with Catalog(settings.catalog_url, create=False) as catalog:
        catalog.check_writable()
        status = read_status(catalog, None)
        sample = sample_songs(catalog, AUDIO_SAMPLE_SIZE, SongFilter(has_audio=True))
    yield CheckResult("ok", f"{settings.catalog_url}: {status.songs:,} songs")
    if any(status.backlog.active.values()) and not status.workers:
        yield CheckResult(
            "note", "Jobs are queued, but no worker is running. Run `genretag worker` or `run`."
        )
    for name, last_error in status.sources.items():
        if last_error:
            yield CheckResult("FIX", f"Source {name}: {last_error}")
    for audio in {song.audio.root: song.audio for song in sample if song.audio}.values():
        with suppress(SongError):  # affects one file; an unreachable root raises UnavailableError
            open_audio(relocate_audio(audio, settings.root_map)).close()
        yield CheckResult("ok", f"Audio under {audio.root} is accessible")


def _check_broker(settings: Settings) -> Iterator[CheckResult]:
    try:
        with closing(Broker(settings, "doctor")) as broker:
            broker.check_connection()
            policy = broker.read_eviction_policy()
    except UnavailableError as error:
        if "broker_url" in settings.model_fields_set:
            raise
        yield CheckResult("note", f"{error} Workers require it; `tag`, `run` and `serve` do not.")
        return
    yield CheckResult("ok", settings.broker_url)
    if policy not in (None, "noeviction"):
        yield CheckResult(
            "FIX", f"Redis may evict messages ({policy}). Set maxmemory-policy noeviction."
        )


def _check_registry(settings: Settings) -> Iterator[CheckResult]:
    from genretag.shared.devices import select_device
    from genretag.shared.inference.model import Model

    registry = Registry(settings.models_url)
    if not registry.get_production_name():
        yield CheckResult("note" if settings.has_default_registry else "FIX", NO_PRODUCTION_MESSAGE)
        return
    model = Model(registry.fetch_version("production"), select_device("cpu"))
    yield CheckResult("ok", f"{settings.models_url}: {model.name} is in production, and loads")


def _check_device(settings: Settings) -> Iterator[CheckResult]:
    import torch

    from genretag.shared.devices import describe_device, explain_unused_gpu, select_device

    device = select_device(settings.device)
    name = describe_device(device)
    yield CheckResult("ok", f"{name}, with {joblib.cpu_count()} CPUs and torch {torch.__version__}")
    if explanation := explain_unused_gpu(device, settings.device):
        yield CheckResult("note", explanation)


CHECKS: dict[str, Callable[[Settings], Iterator[CheckResult]]] = {
    "catalog": _check_catalog,
    "broker": _check_broker,
    "registry": _check_registry,
    "device": _check_device,
}
