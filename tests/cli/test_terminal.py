"""Terminal output."""

from genretag.cli.terminal import print_table


def test_table_is_aligned_and_is_never_wrapped_or_parsed_as_markup(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "20")
    monkeypatch.setenv("FORCE_COLOR", "1")
    long_text = "[bold]:smile: " * 20 + "end"
    print_table(
        [("genre", "songs", "note"), ("  ลูกทุ่ง", 12000, None), ("\x1b日本", 0.5, long_text)],
        indent=1,
    )
    assert capsys.readouterr().out.splitlines() == [
        " genre    songs  note",
        "   ลูกทุ่ง  12,000",
        f"  日本    0.500  {long_text}",
    ]
