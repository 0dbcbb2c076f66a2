"""Reads CSV, TSV and other delimiter-separated tables."""

import csv
import io
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

from genretag.shared.readers.encoding import MAX_LINE_CHARACTERS, open_text, read_lines
from genretag.shared.readers.records import RecordError
from genretag.shared.readers.tables.cells import is_blank
from genretag.shared.readers.tables.column_mapping import MAX_HEADER_ROW, ColumnMapping, Records

DELIMITERS = ",;\t|"
# iTunes quotes no cell of a playlist, so a quotation mark there is part of a name.
_ITUNES_HEADERS = "Name\tArtist\tComposer\t", "Nome\tArtista\tCompositor\t"

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))


def is_delimited(path: Path, mapping: ColumnMapping[Any]) -> bool:
    """Return whether `path` starts with a header that names at least two known columns."""
    with open_text(path, errors="replace", encoding=mapping.options.encoding) as file:
        return _find_header(io.StringIO(file.read(8192), newline=""), mapping)[0] >= 2


def read_delimited[T](path: Path, mapping: ColumnMapping[T]) -> Records[T]:
    """Yield a record for each row after the header, except blank rows and repeated headers."""
    with open_text(path, encoding=mapping.options.encoding) as file:
        _, header_index, delimiter = _find_header(file, mapping)
        file.seek(0)
        lines = islice(read_lines(file), header_index, None)
        header_line = next(lines, "")
        reader = csv.reader(
            chain([header_line], lines),
            delimiter=delimiter,
            quoting=csv.QUOTE_NONE
            if header_line.startswith(_ITUNES_HEADERS)
            else csv.QUOTE_MINIMAL,
            skipinitialspace=True,
            strict=True,
        )
        try:
            header = next(reader, [])
        except csv.Error:
            header = []
        mapping.check_mapped_columns(header)
        parse_row, file_name = mapping.build_row_parser(header, escaped=True), path.name
        while True:
            first_line = header_index + reader.line_num + 1
            try:
                row = next(reader)
            except StopIteration:
                return
            except csv.Error as error:
                last_line = header_index + reader.line_num
                line_range = (
                    f"line {first_line}"
                    if first_line == last_line
                    else f"lines {first_line} to {last_line}"
                )
                yield f"{file_name}, {line_range}", RecordError(f"invalid quoting ({error})")
                continue
            location = f"{file_name}, line {first_line}"
            if len(row) > len(header) and not is_blank(row[len(header) :]):
                reason = f"more cells than the header; quote cells that contain {delimiter!r}"
                yield location, RecordError(reason)
            elif row != header and not is_blank(row):
                yield location, parse_row(row)


def _find_header(file: TextIO, mapping: ColumnMapping[Any]) -> tuple[int, int, str]:
    """Return (known column count, line index, delimiter) for the best candidate header."""
    candidates = [
        (
            mapping.count_known_columns(cell.strip(' "') for cell in line.strip().split(delimiter)),
            line_index,
            delimiter,
        )
        for line_index, line in enumerate(islice(read_lines(file), MAX_HEADER_ROW))
        for delimiter in DELIMITERS
    ]
    return max(candidates, key=lambda candidate: candidate[0], default=(0, 0, ","))
