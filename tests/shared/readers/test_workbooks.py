"""Workbooks as other programs write them, and the memory that reading one takes."""

import datetime
import tracemalloc
import zipfile

import openpyxl
import pytest

from genretag.shared.errors import GenretagError
from tests.shared.readers.table_files import read_with_errors

HEADER_ROW = (
    '<x:row><x:c t="inlineStr"><x:is><x:t>id</x:t></x:is></x:c>'
    '<x:c r="D1" t="str"><x:f>"lyrics"</x:f><x:v>lyrics</x:v></x:c></x:row>'
)


def write_workbook(path, rows, strings=""):
    """Write a workbook with namespace prefixes, no styles and a hidden sheet."""

    def format_relationships(*pairs):
        items = (
            f'<Relationship Id="{target}" Type="urn:r/{kind}" Target="{target}"/>'
            for kind, target in pairs
        )
        return f"<Relationships>{''.join(items)}</Relationships>"

    members = {
        "_rels/.rels": format_relationships(("officeDocument", "/xl/book.xml")),
        "xl/_rels/book.xml.rels": format_relationships(
            ("worksheet", "a.xml"), ("sharedStrings", "/xl/s.xml")
        ),
        "xl/book.xml": '<x:workbook xmlns:x="urn:x" xmlns:r="urn:r"><x:sheets>'
        '<x:sheet name="A" r:id="a.xml"/><x:sheet name="B" state="hidden" r:id="a.xml"/>'
        "</x:sheets></x:workbook>",
        "xl/a.xml": f'<x:worksheet xmlns:x="urn:x"><x:sheetData>{HEADER_ROW}{rows}</x:sheetData>'
        "</x:worksheet>",
        "xl/s.xml": f"<sst>{strings}</sst>",
    }
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return path


def format_row(number, string_index):
    return (
        f'<x:row r="{number}"><x:c><x:v>{number}</x:v></x:c>'
        f'<x:c r="D{number}" t="s"><x:v>{string_index}</x:v></x:c></x:row>'
    )


def test_sparse_rows_and_rich_text_are_read(tmp_path):
    strings = "<si><r><rPr><b/></rPr><t>ฝน </t></r><r><t>ตก</t></r><rPh><t>hint</t></rPh></si>"
    path = write_workbook(tmp_path / "t.xlsx", format_row(10**9, 0), strings)
    songs, errors = read_with_errors(path)
    assert ([(song.id, song.lyrics) for song in songs], errors) == ([("1000000000", "ฝน ตก")], [])


def test_date_is_not_read_as_its_serial_number(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["id", "title"])
    workbook.active.append([1, datetime.date(2026, 1, 2)])
    workbook.save(tmp_path / "t.xlsx")
    assert read_with_errors(tmp_path / "t.xlsx")[0][0].title.startswith("2026-01-02")


def test_memory_is_independent_of_the_shared_strings(tmp_path):
    strings = f"<si><t>{'a' * 100_000}</t></si>" * 300 + "<si><t>last</t></si>"
    path = write_workbook(tmp_path / "t.xlsx", format_row(2, 300), strings)
    tracemalloc.start()
    try:
        (song,), _ = read_with_errors(path)
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert song.lyrics == "last"
    assert peak_bytes < len(strings) / 5


@pytest.mark.parametrize(
    ("rows", "string_length", "message"),
    [
        ("", 3 << 20, "element exceeds"),
        ("", 51 * 10**6, "200 times"),
        ("<x:row>" + '<x:c t="s"><x:v>0</x:v></x:c>' * 9 + "</x:row>", 10**6, "row 2 exceeds"),
        (format_row(2, 1), 1, "corrupt"),
    ],
    ids=["long string", "compression ratio", "repeated string", "missing string"],
)
def test_workbook_beyond_a_limit_is_refused(tmp_path, rows, string_length, message):
    path = write_workbook(tmp_path / "t.xlsx", rows, f"<si><t>{'a' * string_length}</t></si>")
    with pytest.raises(GenretagError, match=message):
        read_with_errors(path)
