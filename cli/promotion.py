"""The regression check and the output of a promotion, shared by `train` and `models`."""

from collections.abc import Iterator
from contextlib import contextmanager

import typer

from genretag.cli.terminal import format_song_count, log, show_progress
from genretag.shared.errors import (
    GenretagError,
    IncompleteRolloutError,
    UnavailableError,
    VersionError,
)
from genretag.shared.manifest import ModelVersion
from genretag.shared.settings import Settings
from genretag.worker import rollout
from genretag.worker.client import Client

TIME_UNITS = ((3600, "h"), (60, "min"), (1, "s"))


@contextmanager
def exit_if_incomplete() -> Iterator[None]:
    """Exit with status 1 on `IncompleteRolloutError`, since status 2 means that nothing changed."""
    try:
        yield
    except IncompleteRolloutError as error:
        log.error("%s", error)
        raise typer.Exit(1) from None


def promote_and_report(settings: Settings, ref: str, *, force: bool, retag: bool) -> None:
    """Promote the version `ref`, and print how many results that makes stale.

    `force` skips the comparison with production, and `retag` queues the stale songs.
    """
    with exit_if_incomplete(), Client(settings, create=False) as client:
        version = rollout.fetch_loadable_version(client, ref)
        if not force:
            _check_regression(client, version)
        retry_command = f"genretag models promote {version.name}{' --retag' if retag else ''}"
        rollout.promote_version(client, version, retry_command)
        print(f"{version.name} is in production.", flush=True)
        with rollout.translate_rollout_errors(version.name, retry_command):
            _report_stale_songs(client, version, retag=retag)


def _report_stale_songs(client: Client, version: ModelVersion, *, retag: bool) -> None:
    stale_count = rollout.count_stale_results(client, version)
    estimate_text = _describe_retag_time(client, version, stale_count) if stale_count else ""
    print(f"Stale: {format_song_count(stale_count)}.{estimate_text}")
    if retag:
        print(f"Queued {format_song_count(rollout.queue_retag(client, version))}.")
    elif stale_count:
        log.info("Retag them with `genretag enqueue --stale`, or `genretag run --stale`.")


def _check_regression(client: Client, version: ModelVersion) -> None:
    """Raise `GenretagError` if `version` scores significantly worse than production."""
    if (production_name := client.registry.get_production_name()) in (None, version.name):
        return
    from genretag.trainer.promotion import check_promotion

    try:
        production = client.registry.fetch_version(str(production_name))
        with show_progress() as progress:
            comparison = check_promotion(
                client.settings, client.catalog, version, production, progress
            )
    except VersionError as error:
        print(f"Could not compare {version.name} with {production_name}. {error}")
        return
    if comparison.is_worse:
        raise GenretagError(
            f"Not promoted. {comparison.explanation} To promote it anyway: "
            f"`genretag models promote {version.name} --force`."
        )
    print(comparison.explanation)


def _describe_retag_time(client: Client, version: ModelVersion, song_count: int) -> str:
    try:
        estimate = rollout.estimate_retag(client, version, song_count)
    except UnavailableError as error:
        return f" Retagging could not be timed on this host. {error}"
    if not estimate:  # workers have retagged every stale song since they were counted
        return ""
    amount, unit = next(
        (estimate.seconds / unit_seconds, unit)
        for unit_seconds, unit in TIME_UNITS
        if estimate.seconds >= 2 * unit_seconds or unit_seconds == 1
    )
    workers = "1 worker" if estimate.worker_count == 1 else f"{estimate.worker_count} workers"
    duration = f"{max(1, amount):,.0f} {unit}"
    return f" Retagging would take about {duration} on {workers} like this machine."
