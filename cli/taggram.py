"""`genretag taggram`."""

import csv
import math
import sys
from collections.abc import Sequence
from dataclasses import asdict
from enum import StrEnum, auto
from itertools import batched
from typing import Annotated

import typer

from genretag.cli.options import ModelOption, read_settings
from genretag.cli.terminal import log, print_json, print_table
from genretag.shared.csv_escaping import escape_cell
from genretag.shared.errors import SongError

SPARKLINE_LEVELS, MAX_SPARKLINE_WIDTH = " ▁▂▃▄▅▆▇█", 80


class TaggramFormat(StrEnum):
    """The values of `--format`."""

    TABLE = auto()
    CSV = auto()
    JSON = auto()


def show_taggram(
    audio: Annotated[str, typer.Argument(metavar="AUDIO", help="A file or an s3:// address.")],
    model: ModelOption = None,
    format: Annotated[TaggramFormat, typer.Option(case_sensitive=False)] = TaggramFormat.TABLE,
    language: Annotated[
        str | None, typer.Option(metavar="CODE", help="Use this language's specialist.")
    ] = None,
) -> None:
    """Show one song's scores over time."""
    from genretag.shared.inference.tagger import Tagger

    with Tagger(model, settings=read_settings()) as tagger:
        try:
            taggram = tagger.taggram(audio, language=language)
        except SongError as error:
            log.error("Cannot compute a taggram: %s.", error)
            raise typer.Exit(1) from None
    if format is TaggramFormat.JSON:
        print_json(asdict(taggram))
    elif format is TaggramFormat.CSV:
        windows = zip(taggram.starts, *taggram.scores.values(), strict=True)
        csv.writer(sys.stdout).writerows([("seconds", *map(escape_cell, taggram.scores)), *windows])
    else:
        ranked = sorted(taggram.scores.items(), key=lambda item: -sum(item[1]))
        header = "genre", "mean", f"{taggram.starts[0]:.0f} s to {taggram.starts[-1]:.0f} s"
        rows = ((name, _compute_mean(scores), _render_sparkline(scores)) for name, scores in ranked)
        print_table([header, *rows])


def _compute_mean(scores: Sequence[float]) -> float:
    return sum(scores) / len(scores)


def _render_sparkline(scores: list[float]) -> str:
    means = map(_compute_mean, batched(scores, math.ceil(len(scores) / MAX_SPARKLINE_WIDTH)))
    return "".join(SPARKLINE_LEVELS[round(mean * (len(SPARKLINE_LEVELS) - 1))] for mean in means)
