"""CSV output. Lists are joined with semicolons, and each mapping is one JSON cell."""

import csv
import sys
from collections.abc import Iterable, Mapping

from genretag.cli.formats.json_lines import encode_json
from genretag.shared.csv_escaping import escape_cell
from genretag.shared.result import Result


def write_csv(results: Iterable[Result]) -> None:
    """Write a header and one row per result, escaping cells that a spreadsheet would evaluate."""
    writer = csv.writer(sys.stdout)
    writer.writerow(Result("", "pending").as_dict())
    for result in results:
        writer.writerow(format_row(result.as_dict()))


def format_row(values: Mapping[str, object]) -> list[str]:
    """Return the escaped cells of `values`."""
    return [escape_cell(_format_cell(value)) for value in values.values()]


def _format_cell(value: object) -> str:
    if isinstance(value, list):
        return ";".join(value)
    return encode_json(value) if isinstance(value, dict) else "" if value is None else str(value)
