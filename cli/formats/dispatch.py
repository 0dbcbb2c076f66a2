"""The values of `--format`, and the writer of each."""

from collections.abc import Callable, Iterable
from enum import StrEnum, auto

from genretag.cli.formats.delimited import write_csv
from genretag.cli.formats.json_lines import write_jsonl
from genretag.cli.formats.parquet import write_parquet
from genretag.cli.formats.table import write_table
from genretag.shared.result import Result


class ExportFormat(StrEnum):
    """The formats of `export`, all of which `import` can read."""

    JSONL = auto()
    CSV = auto()
    PARQUET = auto()


class OutputFormat(StrEnum):
    """The formats of `tag`: a human-readable table, or any `ExportFormat`."""

    TABLE = auto()
    JSONL = auto()
    CSV = auto()
    PARQUET = auto()


WRITERS: dict[str, Callable[[Iterable[Result]], None]] = {
    OutputFormat.TABLE: write_table,
    OutputFormat.JSONL: write_jsonl,
    OutputFormat.CSV: write_csv,
    OutputFormat.PARQUET: write_parquet,
}
