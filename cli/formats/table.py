"""Human-readable output: the predicted genres, the modalities used, and the song."""

import os
from collections.abc import Iterable

from genretag.shared.logs import replace_control_characters
from genretag.shared.result import Result

GENRES_WIDTH, MODALITIES_WIDTH = 40, 12


def write_table(results: Iterable[Result]) -> None:
    """Print each result as it arrives. Widths are fixed: a Rich table needs all rows first."""
    from rich.cells import cell_len

    cwd_prefix = os.path.join(os.getcwd(), "")
    for index, result in enumerate(results):
        if index == 0:
            print(f"{'GENRES':{GENRES_WIDTH}}  {'FROM':{MODALITIES_WIDTH}}  SONG")
        scores = result.scores or {}
        genres = ", ".join(f"{genre} {scores[genre]:.2f}" for genre in result.predicted)
        genres = genres or ("none" if result.status == "tagged" else result.status)
        padding = " " * (GENRES_WIDTH - cell_len(genres))
        modalities = f"{'+'.join(result.used):{MODALITIES_WIDTH}}"
        song = result.id.removeprefix(cwd_prefix) + (f" ({result.reason})" if result.reason else "")
        print(replace_control_characters(f"{genres}{padding}  {modalities}  {song}"), flush=True)
