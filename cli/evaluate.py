"""`genretag evaluate`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from genretag.cli.options import (
    SOURCE_HELP,
    AudioRootOption,
    EncodingOption,
    JsonFlag,
    MapOption,
    ModelOption,
    TrustTagsFlag,
    parse_source_options,
    read_settings,
)
from genretag.cli.terminal import (
    ErrorReporter,
    format_song_count,
    log,
    print_json,
    print_table,
    show_progress,
)
from genretag.shared.errors import GenretagError

METRIC_COLUMNS = ("songs", "roc_auc", "pr_auc", "precision", "recall", "f1")
INTERVAL_COLUMNS = ("precision", "coverage")


def evaluate_model(
    source: Annotated[
        str | None, typer.Argument(metavar="[SOURCE]", help=f"{SOURCE_HELP} [default: the catalog]")
    ] = None,
    model: ModelOption = None,
    as_json: JsonFlag = False,
    report: Annotated[
        Path | None,
        typer.Option(metavar="FILE", dir_okay=False, help="Write an HTML report to this file."),
    ] = None,
    training: Annotated[
        str | None,
        typer.Option(
            metavar="SOURCE", help="The training songs for the report's baselines, if they moved."
        ),
    ] = None,
    trust_tags: TrustTagsFlag = False,
    columns: MapOption = None,
    audio_root: AudioRootOption = None,
    encoding: EncodingOption = None,
) -> None:
    """Evaluate a version against the labels of SOURCE, or of the catalog."""
    from genretag.shared.catalog import Catalog
    from genretag.shared.models.resolution import resolve_version
    from genretag.trainer.data.loading import load_labelled_songs

    if source is None:
        if report:
            raise GenretagError("--report requires a SOURCE.")
        _evaluate_catalog(model, as_json=as_json)
        return
    if report and not report.parent.is_dir():
        raise GenretagError(f"There is no directory {str(report.parent)!r} for the report.")
    options = parse_source_options(columns, audio_root, encoding)
    settings, errors = read_settings(), ErrorReporter()
    with Catalog(settings.catalog_url, create=False) as catalog:
        songs = load_labelled_songs(source, catalog, errors, trust_tags=trust_tags, options=options)
    version = resolve_version(settings, model)
    with show_progress() as progress:
        if report:
            from genretag.trainer.evaluation.report import write_report

            metrics = write_report(
                report, settings, version, songs, training=training, progress=progress
            )
            log.info("Wrote %s.", report)
        else:
            from genretag.trainer.evaluation.evaluator import evaluate_version

            metrics = evaluate_version(settings, version, songs, progress)
    if as_json:
        print_json(metrics)
    else:
        _print_metrics(version.name, metrics)
    raise typer.Exit(int(bool(metrics["failed"] or errors.count)))


def _evaluate_catalog(model: str | None, *, as_json: bool) -> None:
    from genretag.shared.catalog import Catalog
    from genretag.shared.review.held_out import HeldOutScorer
    from genretag.trainer.evaluation.catalog_accuracy import evaluate_catalog

    settings = read_settings()
    with Catalog(settings.catalog_url, create=False) as catalog:
        metrics = evaluate_catalog(catalog, HeldOutScorer(settings, model))
    if as_json:
        print_json(metrics)
        return
    rows = (
        (genre, values["songs"], *(_format_interval(values, name) for name in INTERVAL_COLUMNS))
        for genre, values in metrics["genres"].items()
    )
    print_table([("genre", "songs", *INTERVAL_COLUMNS), *rows])
    _print_summary(metrics["model"], metrics)
    if metrics["needs_labels"]:
        print(f"These genres need more labels: {', '.join(metrics['needs_labels'])}.")


def _format_interval(values: dict[str, Any], name: str) -> str:
    low, high = values[f"{name}_interval"]
    return f"{values[name]:.0%} ({low:.0%} to {high:.0%})"


def _print_metrics(version_name: str, metrics: dict[str, Any]) -> None:
    by_genre = [*metrics["genres"].items(), ("all", metrics)]
    rows = ((genre, *map(values.get, METRIC_COLUMNS)) for genre, values in by_genre)
    print_table([("genre", *METRIC_COLUMNS), *rows])
    _print_summary(version_name, metrics)


def _print_summary(version_name: str, metrics: dict[str, Any]) -> None:
    accuracies = "".join(
        f"{name} {metrics[name]:.3f}, " for name in ("top1", "either_label") if name in metrics
    )
    print(
        f"\n{version_name} on {format_song_count(metrics['songs'])}: {accuracies}"
        f"tag precision {metrics['tag_precision']:.1%}, "
        f"{metrics['undecided']:,} undecided, {metrics['failed']:,} failed."
    )
