"""`genretag models` and its subcommands."""

from typing import TYPE_CHECKING, Annotated

import typer

from genretag.cli.options import ForceFlag, JsonFlag, PromoteFlag, RetagFlag, read_settings
from genretag.cli.terminal import format_song_count, log, print_json, print_table, show_progress
from genretag.shared.errors import GenretagError, VersionError
from genretag.shared.manifest import convert_to_json_dict

if TYPE_CHECKING:
    from genretag.shared.models import Registry

app = typer.Typer(no_args_is_help=True, help="List, compare, promote and roll back versions.")

RefArgument = Annotated[str, typer.Argument(help="A version such as v3, or production.")]


def _open_registry() -> "Registry":
    from genretag.shared.models import Registry

    return Registry(read_settings().models_url)


@app.command("list")
def list_versions(as_json: JsonFlag = False) -> None:
    """List the versions."""
    registry, rows = _open_registry(), []
    production_name = registry.get_production_name()
    for name in registry.list_versions():
        try:
            manifest = registry.read_metadata(name).manifest
        except VersionError as error:
            log.warning("%s", error)
            continue
        rows.append(
            {
                "version": name,
                "alias": "production" if name == production_name else None,
                "recipe": manifest.recipe,
                "created": manifest.created,
                "genres": len(manifest.genres),
                "songs": manifest.data.get("songs"),
                "pr_auc": manifest.scores.get("pr_auc"),
                "top1": manifest.scores.get("top1"),
            }
        )
    if as_json:
        print_json(rows)
    elif rows:
        print_table([list(rows[0]), *(list(row.values()) for row in rows)])
    else:
        log.info("There are no versions. Run `genretag train SOURCE` or `genretag models starter`.")


@app.command("show")
def show_version(ref: RefArgument = "production") -> None:
    """Print a version's manifest."""
    version = _open_registry().read_metadata(ref)
    manifest = convert_to_json_dict(version.manifest)
    print_json({"version": version.name, "digest": version.digest, **manifest})


@app.command("diff")
def compare_versions(
    a: RefArgument,
    b: RefArgument,
    sample: Annotated[
        int, typer.Option(metavar="N", min=1, max=100_000, help="The sample size.")
    ] = 1000,
    as_json: JsonFlag = False,
) -> None:
    """Show what would change on a sample of the catalog if B replaced A."""
    from genretag.shared.catalog import Catalog
    from genretag.shared.catalog.songs import sample_songs
    from genretag.shared.models.resolution import resolve_version
    from genretag.trainer.evaluation.evaluator import tag_songs
    from genretag.trainer.evaluation.version_diff import diff_results

    settings = read_settings()
    versions = [resolve_version(settings, ref) for ref in (a, b)]
    with Catalog(settings.catalog_url, create=False) as catalog:
        if not (songs := sample_songs(catalog, sample)):
            raise GenretagError("The catalog is empty. Run `genretag import SOURCE` first.")
    with show_progress() as progress:
        results_a, results_b = (
            tag_songs(settings, version, songs, progress, store_embeddings=True)
            for version in versions
        )
        changes = diff_results(results_a, results_b)
    if as_json:
        print_json(changes)
        return
    sample_text = format_song_count(changes["songs"])
    print(f"The best genre changes for {changes['changed']:,} of {sample_text}.")
    tables = {
        ("genre", *(version.name for version in versions), "gained", "lost"): changes["genres"],
        ("language", "songs", "changed"): changes["languages"],
    }
    for header, rows in tables.items():
        print()
        print_table([header, *((name, *counts.values()) for name, counts in rows.items())])
    if changes["moves"]:
        print()
        print_table([("from", "to", "songs"), *([*move.values()] for move in changes["moves"])])


@app.command("promote")
def promote_model(ref: RefArgument, force: ForceFlag = False, retag: RetagFlag = False) -> None:
    """Put a version in production, unless it scores significantly worse than the current one."""
    from genretag.cli.promotion import promote_and_report

    promote_and_report(read_settings(), ref, force=force, retag=retag)


@app.command("rollback")
def roll_back_model(
    withdrawn_ref: Annotated[
        str | None,
        typer.Option("--from", metavar="REF", help="Change production only if it is this version."),
    ] = None,
) -> None:
    """Restore the previous version, and retag the songs that the withdrawn one tagged."""
    from genretag.cli.promotion import exit_if_incomplete
    from genretag.worker.client import Client
    from genretag.worker.rollout import roll_back_version

    with exit_if_incomplete(), Client(read_settings(), create=False) as client:
        result = roll_back_version(client, withdrawn_ref)
    print(
        f"{result.restored_name} is in production again. "
        f"Queued {format_song_count(result.queued_count)} that {result.withdrawn_name} tagged."
    )


@app.command("starter")
def publish_starter(
    promote: PromoteFlag = False, force: ForceFlag = False, retag: RetagFlag = False
) -> None:
    """Publish the starter model, which covers 14 common genres, as a version."""
    from genretag.cli.promotion import promote_and_report
    from genretag.shared.models.starter import load_starter_version

    settings = read_settings()
    version = load_starter_version(settings)
    name = _open_registry().publish_version(version.manifest, version.files)
    print(f"Published the starter as {name}.")
    if promote:
        promote_and_report(settings, name, force=force, retag=retag)
