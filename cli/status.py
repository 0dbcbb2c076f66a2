"""`genretag status`."""

import json
from dataclasses import asdict
from itertools import batched
from typing import TYPE_CHECKING, Annotated

import typer

from genretag.cli.options import JsonFlag, ReasonOption, read_settings
from genretag.cli.terminal import log, print_json, print_table
from genretag.shared.errors import GenretagError
from genretag.shared.logs import replace_control_characters

if TYPE_CHECKING:
    from genretag.shared.catalog import Catalog
    from genretag.shared.catalog.statistics import CatalogStatus

FAILURE_BATCH_SIZE = 1000


def show_status(
    as_json: JsonFlag = False,
    failed: Annotated[bool, typer.Option("--failed", help="List the failed songs.")] = False,
    reason: ReasonOption = None,
) -> None:
    """Show progress and failures."""
    from genretag.shared.catalog import Catalog
    from genretag.shared.catalog.statistics import read_status
    from genretag.shared.models import Registry

    settings = read_settings()
    with Catalog(settings.catalog_url, create=False) as catalog:
        if failed or reason:
            _print_failures(catalog, settings.root_map, reason, as_json=as_json)
            return
        production, registry = None, Registry(settings.models_url)
        try:
            production = registry.read_production_metadata()
        except GenretagError as error:
            log.warning("%s", error)
        status = read_status(catalog, production.digest if production else None)
    production_name = production.name if production else None
    if as_json:
        print_json({"model": production_name, **asdict(status)})
    else:
        _print_status(status, production_name)


def _print_failures(
    catalog: "Catalog", root_map: dict[str, str], reason: str | None, *, as_json: bool
) -> None:
    from genretag.shared.catalog import ResultFilter
    from genretag.shared.catalog.results import read_results
    from genretag.shared.catalog.song_summaries import read_audio_locations
    from genretag.shared.location import relocate_audio

    failures = read_results(catalog, ResultFilter(failed=True, reason=reason))
    for batch in batched(failures, FAILURE_BATCH_SIZE):
        audio_by_id = read_audio_locations(catalog, [result.id for result in batch])
        for result in batch:
            audio = audio_by_id.get(result.id)
            path = relocate_audio(audio, root_map).location if audio else None
            if as_json:
                print(json.dumps(result.as_dict() | {"audio": path}, ensure_ascii=False))
            else:
                cells = result.id, result.reason, path
                print("\t".join(replace_control_characters(cell or "") for cell in cells))


def _print_status(status: "CatalogStatus", production_name: str | None) -> None:
    job_counts = status.backlog.jobs
    job_states = ", ".join(f"{count:,} {state}" for state, count in job_counts.items() if count)
    worker_models = ", ".join(sorted({worker["model"] for worker in status.workers}))
    print_table(
        [
            ("Songs", status.songs, ""),
            ("  tagged", status.tagged, ""),
            ("  undecided", status.undecided, ""),
            ("  failed", status.failed, ""),
            ("  pending", status.pending, ""),
            ("Stale", status.stale, f"production is {production_name or 'not set'}"),
            ("Jobs", sum(job_counts.values()), job_states),
            ("Workers", len(status.workers), worker_models),
        ]
    )
    for heading, reasons in (("Failed", status.failures), ("Deferred", status.deferrals)):
        if reasons:
            print(f"\n{heading}:")
            print_table(((count, reason) for reason, count in reasons.items()), indent=2)
    if status.conflicts:
        print(f"Label conflicts: {status.conflicts:,}; `genretag conflicts` lists them.")
    for name, last_error in status.sources.items():
        if last_error:
            print(replace_control_characters(f"Source {name}: {last_error}"))
