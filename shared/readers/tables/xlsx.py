"""Reads Excel workbooks."""

import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import Any

from genretag.shared.errors import GenretagError
from genretag.shared.readers.tables.cells import is_blank
from genretag.shared.readers.tables.column_mapping import MAX_HEADER_ROW, ColumnMapping, Records

MAX_UNCOMPRESSED_BYTES = 2 * 10**9
MAX_COMPRESSION_RATIO = 200
MIN_RATIO_CHECKED_BYTES = 50 * 10**6

_CORRUPT_FILE_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    LookupError,
    ValueError,
    OverflowError,
    EOFError,
    NotImplementedError,
)

type _Rows = Iterator[tuple[int, dict[int, object]]]


def read_xlsx[T](path: Path, mapping: ColumnMapping[T]) -> Records[T]:
    """Yield the records of every visible sheet whose header has the most known columns."""
    from genretag.shared.readers.tables.workbook import Workbook  # openpyxl is slow to import

    try:
        with zipfile.ZipFile(path) as archive, ExitStack() as stack:
            _check_size(archive, path.stat().st_size)
            workbook = Workbook(archive, stack)
            ranks = [_find_header(workbook.iterate_rows(s), mapping) for s in workbook.sheets]
            max_column_count = max(column_count for column_count, _ in ranks)
            for sheet, (column_count, header_index) in zip(workbook.sheets, ranks, strict=True):
                if column_count == max_column_count:
                    rows = islice(workbook.iterate_rows(sheet), header_index, None)
                    yield from _parse_sheet(rows, mapping, f"{path.name}, sheet {sheet.title}")
    except _CORRUPT_FILE_ERRORS:
        raise GenretagError(
            "the file is corrupt, password-protected or not xlsx; save it again"
        ) from None


def _check_size(archive: zipfile.ZipFile, file_size: int) -> None:
    size = sum(member.file_size for member in archive.infolist())
    if size > MAX_UNCOMPRESSED_BYTES:
        raise GenretagError("the uncompressed size exceeds 2 GB; save it as CSV")
    if size > max(MIN_RATIO_CHECKED_BYTES, MAX_COMPRESSION_RATIO * file_size):
        raise GenretagError(
            f"the uncompressed size exceeds {MAX_COMPRESSION_RATIO} times the file's; use CSV"
        )


def _find_header(rows: _Rows, mapping: ColumnMapping[Any]) -> tuple[int, int]:
    """Return the known column count and the index in `rows` of the best candidate header."""
    candidates = (
        (mapping.count_known_columns(values.values()), index)
        for index, (_, values) in enumerate(islice(rows, MAX_HEADER_ROW))
    )
    return max(candidates, key=lambda candidate: candidate[0], default=(0, 0))


def _parse_sheet[T](rows: _Rows, mapping: ColumnMapping[T], sheet_location: str) -> Records[T]:
    """Yield a record for each of `rows` after the first, which is the header."""
    header_values: Mapping[int, object] = next(rows, (0, {}))[1]
    header = [*header_values.values()]
    mapping.check_mapped_columns(header)
    parse_row = mapping.build_row_parser(header)
    for row_number, values in rows:
        if values and (row := [*map(values.get, header_values)]) != header and not is_blank(row):
            yield f"{sheet_location}, row {row_number}", parse_row(row)
