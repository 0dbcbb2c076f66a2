"""`genretag train`."""

import os
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Annotated

import typer

from genretag.cli.options import (
    SOURCE_HELP,
    AudioRootOption,
    EncodingOption,
    ForceFlag,
    MapOption,
    PromoteFlag,
    RetagFlag,
    TrustTagsFlag,
    parse_assignment,
    parse_source_options,
    read_settings,
)
from genretag.cli.terminal import ErrorReporter, format_song_count, log, print_table, show_progress
from genretag.shared.errors import GenretagError

if TYPE_CHECKING:
    from genretag.shared.catalog import Catalog
    from genretag.shared.manifest import Manifest
    from genretag.shared.settings import Settings
    from genretag.trainer.training.record import LanguageMetrics

RECIPE_HELP = "For example, default or accurate. An unknown name lists all recipes."


def train_and_publish(
    source: Annotated[
        str | None,
        typer.Argument(metavar="[SOURCE]", help=f"{SOURCE_HELP} [default: the catalog]"),
    ] = None,
    recipe: Annotated[str, typer.Option(metavar="NAME", help=RECIPE_HELP)] = "default",
    options: Annotated[
        list[str] | None,
        typer.Option("--option", "-o", metavar="NAME=VALUE", help="Set an option of the recipe."),
    ] = None,
    genre: Annotated[
        str | None, typer.Option(metavar="NAME", help="Train this genre against the rest.")
    ] = None,
    precision: Annotated[
        str | None,
        typer.Option(metavar="90%", help="Leave songs undecided to reach this tag precision."),
    ] = None,
    by_language: Annotated[
        bool,
        typer.Option("--by-language", help="Add a specialist for each language that it improves."),
    ] = False,
    no_context: Annotated[
        bool, typer.Option("--no-context", help="Score each song without its artist's others.")
    ] = False,
    repeats: Annotated[
        int, typer.Option(metavar="N", min=1, help="Evaluate the specialists over N seeds.")
    ] = 1,
    seed: Annotated[
        int, typer.Option(metavar="N", min=0, help="The random seed for splits and weights.")
    ] = 0,
    min_new_labels: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=1, help="Train only if N catalog labels are newer than production."
        ),
    ] = None,
    trust_tags: TrustTagsFlag = False,
    columns: MapOption = None,
    audio_root: AudioRootOption = None,
    encoding: EncodingOption = None,
    promote: PromoteFlag = False,
    force: ForceFlag = False,
    retag: RetagFlag = False,
) -> None:
    """Train on labelled songs, and publish a new version. Run it again to resume."""
    from genretag.cli.promotion import promote_and_report
    from genretag.shared.catalog import Catalog
    from genretag.shared.catalog.genres import read_taxonomy
    from genretag.shared.catalog.new_labels import read_label_watermark
    from genretag.shared.models import Registry
    from genretag.trainer.options import TrainingOptions
    from genretag.trainer.retraining import find_skip_reason

    if repeats > 1 and not by_language:
        raise GenretagError("--repeats applies to specialists, so it needs --by-language.")
    source_options = parse_source_options(columns, audio_root, encoding)
    if min_new_labels and source:
        raise GenretagError("--min-new-labels counts the catalog's labels, so omit SOURCE.")
    training_options = TrainingOptions(
        recipe=recipe.strip().lower(),
        options=dict(map(parse_assignment, options or [])),
        genre=genre,
        precision=_parse_precision(precision) if precision else None,
        by_language=by_language,
        context=not no_context,
        seed=seed,
        repeats=repeats,
        trust_tags=trust_tags,
        source_options=asdict(source_options),
        source=source and (source if "://" in source else os.path.abspath(source)),
    )
    settings, errors = read_settings(), ErrorReporter()
    registry = Registry(settings.models_url)
    registry.list_versions()  # fail before training if the registry is unreachable

    from genretag.trainer.data.loading import exclude_held_out, load_labelled_songs
    from genretag.trainer.recipes import create_recipe
    from genretag.trainer.train import train_model
    from genretag.trainer.training.record import read_training_record

    selected_recipe = create_recipe(training_options.recipe, training_options.options)
    with Catalog(settings.catalog_url, create=False) as catalog:
        if not source:
            _sync_labels(settings, catalog)
        if min_new_labels and (
            reason := find_skip_reason(catalog, registry, training_options, min_new_labels)
        ):
            print(f"Not training. {reason}")
            return
        watermark = {} if source else read_label_watermark(catalog)
        songs = load_labelled_songs(
            source,
            catalog,
            errors,
            include_unlabelled=selected_recipe.uses_unlabelled_lyrics,
            trust_tags=trust_tags,
            options=source_options,
        )
        training_options = replace(training_options, taxonomy=read_taxonomy(catalog))
        training_songs = exclude_held_out(songs, catalog)
    with show_progress() as progress:
        manifest, files = train_model(settings, training_songs, training_options, progress)
    name = registry.publish_version(replace(manifest, data=manifest.data | watermark), files)

    _print_summary(name, manifest)
    _print_languages(read_training_record(files).languages)
    if promote:
        promote_and_report(settings, name, force=force, retag=retag)
    raise typer.Exit(int(bool(errors.count or manifest.data["failed"])))


def _sync_labels(settings: "Settings", catalog: "Catalog") -> None:
    from genretag.cli.syncing import sync_and_report

    try:
        sync_and_report(settings, catalog)
    except GenretagError as error:
        log.warning("Training on the labels of the last sync. %s", error)


def _parse_precision(text: str) -> float:
    """Parse `0.9`, `0,9`, `90` or `90%` as 0.9."""
    try:
        number = float(text.replace(",", ".").strip(" %"))
    except ValueError:
        number = 0
    if not 0.5 <= (fraction := number / 100 if number > 1 else number) < 1:
        raise GenretagError("--precision must be from 50% to under 100%, such as 90%.")
    return fraction


def _print_summary(version_name: str, manifest: "Manifest") -> None:
    genres = manifest.genres
    classes = f"{len(genres)} genres" if len(genres) > 1 else f"{genres[0]} or not"
    print(f"Published {version_name}: {classes} from {format_song_count(manifest.data['songs'])}.")
    if metrics := dict(manifest.scores):
        precision, undecided_rate = metrics.pop("tag_precision"), metrics.pop("undecided")
        metrics_text = ", ".join(f"{name} {value:.3f}" for name, value in metrics.items())
        print(f"On held-out artists: {metrics_text}.")
        print(f"Tag precision is {precision:.1%}, with {undecided_rate:.1%} of songs undecided.")


def _print_languages(language_metrics: list["LanguageMetrics"]) -> None:
    from genretag.trainer.evaluation.report.language_table import format_language_table

    if language_metrics:
        print()
        print_table(format_language_table(language_metrics))
