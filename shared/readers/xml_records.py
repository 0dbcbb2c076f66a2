"""Streams selected elements of an XML document in bounded memory, and resolves no entities."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple, NoReturn
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from genretag.shared.errors import GenretagError
from genretag.shared.readers.encoding import open_text

CHUNK_SIZE = 1 << 16
MAX_ELEMENT_BYTES = 2 << 20
MAX_DEPTH = 100
MAX_DISTINCT_NAMES = 10_000  # expat retains every element and attribute name


class XmlRecord(NamedTuple):
    """An element with its descendants."""

    path: str
    """The local names of its ancestors and its own, such as `plist/dict/key`."""
    line_number: int
    element: Element


def read_xml_records(
    path: Path, record_paths: Collection[str], encoding: str | None = None
) -> Iterator[XmlRecord]:
    """`iterate_xml_records` for a file. `encoding` overrides the XML declaration."""
    with open_text(path, encoding=encoding) if encoding else path.open("rb") as file:
        yield from iterate_xml_records(file, record_paths)


def iterate_xml_records(file: IO[Any], record_paths: Collection[str]) -> Iterator[XmlRecord]:
    """Yield the root without its children, then each element whose path is in `record_paths`.

    Raises:
        GenretagError: The document is malformed, declares an entity or exceeds a limit.
    """
    parser = _RecordParser(record_paths)
    chunk = file.read(CHUNK_SIZE).lstrip()
    while True:
        yield from parser.parse_chunk(chunk)
        if not chunk:
            return
        chunk = file.read(CHUNK_SIZE)


def get_local_name(tag: str) -> str:
    """Return `tag` without its namespace prefix."""
    return tag.rpartition(":")[2]


class _RecordParser:
    def __init__(self, record_paths: Collection[str]) -> None:
        self._record_paths = record_paths
        self._open_paths: list[str] = []
        self._records: list[XmlRecord] = []
        self._names: dict[str, str] = {}
        self._pending_bytes = 0
        """The size of the input since the last tag outside a record."""
        self._parser = expat.ParserCreate(intern=self._names)
        self._parser.buffer_text = True
        self._parser.EntityDeclHandler = self._parser.AttlistDeclHandler = _reject_declaration
        self._parser.SkippedEntityHandler = _reject_declaration
        self._skip_content()

    def parse_chunk(self, chunk: bytes | str) -> list[XmlRecord]:
        """Return the records that `chunk` completes. An empty `chunk` ends the document."""
        self._pending_bytes += len(chunk)
        try:
            self._parser.Parse(chunk, not chunk)
        except expat.ExpatError as error:
            raise GenretagError(f"the XML is malformed or truncated ({error})") from None
        except (ValueError, LookupError):
            raise GenretagError(
                "the XML declares an unsupported encoding; use --encoding"
            ) from None
        if self._pending_bytes > MAX_ELEMENT_BYTES:
            raise GenretagError(f"a row or XML element exceeds {MAX_ELEMENT_BYTES:,} bytes")
        if len(self._names) > MAX_DISTINCT_NAMES:
            raise GenretagError(f"the XML has more than {MAX_DISTINCT_NAMES:,} distinct names")
        records, self._records = self._records, []
        return records

    def _skip_content(self) -> None:
        self._parser.StartElementHandler = self._start_element
        self._parser.EndElementHandler = self._end_element
        self._parser.CharacterDataHandler = None

    def _start_element(self, tag: str, attributes: dict[str, str]) -> None:
        self._pending_bytes, path = 0, get_local_name(tag)
        if not self._open_paths:
            self._records.append(XmlRecord(path, 1, Element(tag, attributes)))
        elif (path := f"{self._open_paths[-1]:.1000}/{path}") in self._record_paths:
            return self._start_record(path, tag, attributes)
        if len(self._open_paths) == MAX_DEPTH:
            raise GenretagError(f"the XML is nested deeper than {MAX_DEPTH} levels")
        return self._open_paths.append(path)

    def _end_element(self, tag: str) -> None:
        self._open_paths.pop()

    def _start_record(self, path: str, tag: str, attributes: dict[str, str]) -> None:
        builder = TreeBuilder()
        element = builder.start(tag, attributes)
        record = XmlRecord(path, self._parser.CurrentLineNumber, element)

        def end_element(tag: str) -> None:
            if builder.end(tag) is element:
                self._records.append(record)
                self._skip_content()

        self._parser.StartElementHandler = builder.start
        self._parser.EndElementHandler = end_element
        self._parser.CharacterDataHandler = builder.data


def _reject_declaration(name: str, *_: object) -> NoReturn:
    raise GenretagError(f"XML entities and attribute defaults are not supported ({name[:100]!r})")
