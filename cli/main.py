"""The entry point of `genretag`: registers the subcommands, and maps errors to exit status 2."""

import gc
import logging
import os
import sys
from typing import Annotated

import typer

from genretag.cli import (
    cancel,
    conflicts,
    doctor,
    enqueue,
    evaluate,
    export,
    genres,
    history,
    import_,
    label,
    models,
    remove,
    retry,
    review,
    run,
    scheduler,
    serve,
    sources,
    status,
    tag,
    taggram,
    train,
    undo,
    worker,
)
from genretag.cli.terminal import TerminalHandler
from genretag.shared.errors import GenretagError
from genretag.shared.logs import configure_logging

log = logging.getLogger("genretag")

# Imports and bulk operations allocate many objects and few cycles, so collect less often.
GC_THRESHOLDS = 50_000, 5, 5

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command("tag")(tag.tag_sources)
app.command("taggram")(taggram.show_taggram)
app.command("run")(run.import_and_tag)
app.command("import")(import_.import_source)
app.command("enqueue")(enqueue.enqueue_songs)
app.command("worker")(worker.run_worker)
app.command("scheduler")(scheduler.run_scheduler)
app.command("status")(status.show_status)
app.command("export")(export.export_results)
app.command("retry")(retry.retry_failed_songs)
app.command("cancel")(cancel.cancel_backlog)
app.command("remove")(remove.remove_songs_by_id)
app.command("label")(label.label_songs)
app.command("review")(review.list_review_queue)
app.command("history")(history.show_history)
app.command("undo")(undo.undo_label_change)
app.command("conflicts")(conflicts.list_conflicts)
app.command("genres")(genres.list_or_load_genres)
app.command("train")(train.train_and_publish)
app.command("evaluate")(evaluate.evaluate_model)
app.command("serve")(serve.serve_app)
app.command("doctor")(doctor.check_installation)
app.add_typer(sources.app, name="sources")
app.add_typer(models.app, name="models")


def _print_version(is_requested: bool) -> None:
    if is_requested:
        from importlib.metadata import version

        print(version("genretag"))
        raise typer.Exit


@app.callback()
def handle_global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Tag a music catalog with your own genres, from audio and lyrics.

    Exit status: 0 done; 1 done, but some songs failed; 2 could not run.
    """


def main() -> None:
    """Run the command line, and exit."""
    gc.set_threshold(*GC_THRESHOLDS)
    configure_logging(TerminalHandler())
    sys.stdout.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    try:
        app()
    except GenretagError as error:
        log.error("%s", error)
    except OSError as error:
        log.error(
            "%s", f"{os.fsdecode(error.filename)}: {error.strerror}" if error.filename else error
        )
    except Exception:
        log.exception("Unexpected error; please report it.")
    sys.exit(2)
