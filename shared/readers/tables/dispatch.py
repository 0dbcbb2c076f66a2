"""Selects the reader for a table file by its suffix."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from genretag.shared.errors import GenretagError
from genretag.shared.readers.tables.column_mapping import ColumnMapping, Records
from genretag.shared.readers.tables.delimited import is_delimited, read_delimited
from genretag.shared.readers.tables.json_lines import read_json_lines
from genretag.shared.readers.tables.parquet import read_parquet
from genretag.shared.readers.tables.xlsx import read_xlsx
from genretag.shared.readers.tables.xml_library import read_xml_library

MAX_TABLE_BYTES = 100 * 10**9


def _reject_format(path: Path, mapping: ColumnMapping[Any]) -> Records[Any]:
    raise GenretagError(
        f"unsupported format {path.suffix.lower()!r}; save it as xlsx, CSV, JSON Lines or Parquet"
    )


READERS: dict[str, Callable[[Path, ColumnMapping[Any]], Records[Any]]] = {
    **dict.fromkeys([".csv", ".tsv", ".tab", ".txt"], read_delimited),
    **dict.fromkeys([".jsonl", ".ndjson"], read_json_lines),
    **dict.fromkeys([".parquet", ".pq"], read_parquet),
    **dict.fromkeys([".xlsx", ".xlsm"], read_xlsx),
    ".xml": read_xml_library,
    **dict.fromkeys([".json", ".numbers", ".ods", ".xls", ".xlsb"], _reject_format),
}


def is_table(path: Path, mapping: ColumnMapping[Any]) -> bool:
    """Return whether `path` is a table file.

    Spreadsheets save tab-separated tables as `.txt`, which is also a lyrics suffix, so such a file
    is a table only if it has a header.
    """
    suffix = path.suffix.lower()
    return is_delimited(path, mapping) if suffix == ".txt" else suffix in READERS


def read_table[T](path: Path, mapping: ColumnMapping[T]) -> Records[T]:
    """Yield the records of `path`. An error that affects the whole file raises `GenretagError`."""
    return read_file(path, lambda: READERS.get(path.suffix.lower(), _reject_format)(path, mapping))


def read_file[T](path: Path, read_records: Callable[[], Iterator[T]]) -> Iterator[T]:
    """Yield from `read_records`, checking the size of `path` and naming it in each error."""
    try:
        if path.stat().st_size > MAX_TABLE_BYTES:
            raise GenretagError(f"the file exceeds {MAX_TABLE_BYTES // 10**9} GB; split it")
        yield from read_records()
    except UnicodeError:
        raise GenretagError(
            f"{path}: mixed or unknown encoding; save it as UTF-8, or specify --encoding."
        ) from None
    except GenretagError as error:
        raise GenretagError(f"{path}: {error}.") from None
