"""Streams the cell values of an xlsx file. Memory use is independent of its uncompressed size."""

import os
import posixpath
import re
import struct
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from itertools import islice
from typing import NamedTuple
from xml.etree.ElementTree import Element

from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format
from openpyxl.utils.cell import column_index_from_string
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel

from genretag.shared.errors import GenretagError
from genretag.shared.readers.xml_records import get_local_name, iterate_xml_records

MAX_METADATA_ELEMENTS = 100_000
MAX_METADATA_BYTES = 50 * 10**6
MAX_ROW_CHARACTERS = 2 << 20
MAX_PADDED_DIGITS = 255

_ESCAPE_PATTERN = re.compile(r"_x(00[0-9A-F]{2})_")  # how Excel stores control characters
_STRING_SPAN = struct.Struct("<QI")  # the offset and the size of a shared string


class Sheet(NamedTuple):
    """A worksheet's name and its member in the archive."""

    title: str
    member: str


class Workbook:
    """The visible sheets of `archive`. Its shared strings are spooled to files owned by `stack`.

    A corrupt archive raises `LookupError`, `ValueError` or an error of `zipfile`.
    """

    def __init__(self, archive: zipfile.ZipFile, stack: ExitStack) -> None:
        self._archive = archive
        member = dict(self._read_relationships("").values())["officeDocument"]
        relationships = self._read_relationships(member)
        self.sheets = []
        for sheet in self._read_attributes(member, "workbook/sheets/sheet"):
            kind, target = relationships.get(sheet.get("id", ""), ("", ""))
            if kind == "worksheet" and sheet.get("state", "visible") == "visible":
                self.sheets.append(Sheet(sheet["name"], target))
        properties = self._read_attributes(member, "workbook/workbookPr")
        is_mac = any(attributes.get("date1904") in ("1", "true") for attributes in properties)
        self._epoch = MAC_EPOCH if is_mac else WINDOWS_EPOCH
        members = dict(relationships.values())
        self._number_formats = self._read_number_formats(members.get("styles"))
        self._strings = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._spans = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        if (strings_member := members.get("sharedStrings")) in archive.namelist():
            self._spool_strings(strings_member or "")

    def iterate_rows(self, sheet: Sheet) -> Iterator[tuple[int, dict[int, object]]]:
        """Yield the number of each stored row, with its non-empty values by column index."""
        row_number = 0
        for row in self._iterate_elements(sheet.member, "worksheet/sheetData/row"):
            row_number = int(float(row.get("r", row_number + 1)))
            values, index, character_count = {}, -1, 0
            for cell in row:
                letters = cell.get("r", "").rstrip("0123456789")
                index = column_index_from_string(letters) - 1 if letters else index + 1
                if len(cell) and (value := self._get_cell_value(cell)) != "":
                    values[index] = value
                    character_count += len(value) if isinstance(value, str) else 0
                    if character_count > MAX_ROW_CHARACTERS:
                        raise GenretagError(
                            f"row {row_number} exceeds {MAX_ROW_CHARACTERS:,} characters"
                        )
            yield row_number, values

    def _get_cell_value(self, cell: Element) -> object:
        """Return the cell's value, zero-padded as displayed: 7 in format 000 is 007."""
        prefix, kind = cell.tag[:-1], cell.get("t", "n")
        if kind == "inlineStr":
            return "".join(map(_get_string, cell.findall("*")))
        if not (text := next((child.text for child in cell if child.tag == f"{prefix}v"), None)):
            return ""
        if kind == "s":
            return self._read_shared_string(int(text))
        if kind != "n":
            return text != "0" if kind == "b" else _unescape_text(text)
        number = int(text) if text.lstrip("-").isdigit() else float(text)
        digit_count, is_date = self._number_formats.get(cell.get("s", "0"), (0, False))
        with suppress(OverflowError, ValueError):
            if is_date:
                return from_excel(number, self._epoch)
        return f"{number:0{digit_count}.0f}" if digit_count else number

    def _spool_strings(self, member: str) -> None:
        offset = 0
        for element in self._iterate_elements(member, "sst/si"):
            size = self._strings.write(_get_string(element).encode())
            self._spans.write(_STRING_SPAN.pack(offset, size))
            offset += size
        self._strings.flush()
        self._spans.flush()

    def _read_shared_string(self, index: int) -> str:
        span = os.pread(self._spans.fileno(), _STRING_SPAN.size, abs(index) * _STRING_SPAN.size)
        if not span:
            raise IndexError(index)
        offset, size = _STRING_SPAN.unpack(span)
        return os.pread(self._strings.fileno(), size, offset).decode()

    def _read_number_formats(self, member: str | None) -> dict[str, tuple[int, bool]]:
        """Return the zero-padded width of each cell style, and whether it displays a date."""
        if not member or member not in self._archive.namelist():
            return {}
        codes = {str(number): code for number, code in BUILTIN_FORMATS.items()} | {
            attributes["numFmtId"]: attributes.get("formatCode", "")[:MAX_PADDED_DIGITS]
            for attributes in self._read_attributes(member, "styleSheet/numFmts/numFmt")
        }
        formats = {
            number: (len(code) if re.fullmatch("00+", code) else 0, is_date_format(code))
            for number, code in codes.items()
        }
        styles = self._read_attributes(member, "styleSheet/cellXfs/xf")
        return {
            str(index): formats.get(style.get("numFmtId", ""), (0, False))
            for index, style in enumerate(styles)
        }

    def _read_relationships(self, member: str) -> dict[str, tuple[str, str]]:
        """Return the kind and the target member of each relationship of `member`, by its id."""
        directory, name = posixpath.split(member)
        relationships = self._read_attributes(
            posixpath.join(directory, "_rels", f"{name}.rels"), "Relationships/Relationship"
        )
        return {
            attributes["Id"]: (
                posixpath.basename(attributes["Type"]),
                posixpath.normpath(posixpath.join(directory, attributes["Target"])).lstrip("/"),
            )
            for attributes in relationships
        }

    def _read_attributes(self, member: str, path: str) -> Iterator[dict[str, str]]:
        if self._archive.getinfo(member).file_size > MAX_METADATA_BYTES:
            raise GenretagError(f"{member} exceeds {MAX_METADATA_BYTES:,} bytes; save it as CSV")
        for count, element in enumerate(self._iterate_elements(member, path)):
            if count == MAX_METADATA_ELEMENTS:
                raise GenretagError(f"{member} has over {count:,} entries; save it as CSV")
            yield {get_local_name(name): value for name, value in element.items()}

    def _iterate_elements(self, member: str, path: str) -> Iterator[Element]:
        with self._archive.open(member) as file:
            for record in islice(iterate_xml_records(file, {path}), 1, None):
                yield record.element


def _get_string(element: Element) -> str:
    """Return the text of a string item: its runs, without phonetic hints."""
    runs = (run for run in element if get_local_name(run.tag) in ("t", "r"))
    nodes = (node for run in runs for node in run.iter() if get_local_name(node.tag) == "t")
    return _unescape_text("".join(node.text or "" for node in nodes))


def _unescape_text(text: str) -> str:
    return _ESCAPE_PATTERN.sub(lambda match: chr(int(match[1], 16)), text)
