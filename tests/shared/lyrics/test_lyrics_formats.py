"""Timed lyrics, scraped pages, credits and mojibake."""

import html

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from genretag.shared.lyrics.normalization import normalize_lyrics
from genretag.shared.song import MAX_LYRICS_CHARACTERS

WORDS = st.sampled_from("coração d'água r&b love น้ำ ทุ่ง não 1999 река".split())
LINES = st.lists(WORDS, min_size=1, max_size=5).map(" ".join)
FIRST, SECOND = "the ferry left at nine", "and i stayed on the pier"


def format_srt(lines):
    cue = "{0}\n00:00:{0:02},000 --> 00:00:{0:02},900\n{{\\an8}}<i>{1}</i>\n\n"
    return "".join(cue.format(*item) for item in enumerate(lines, start=1))


def format_vtt(lines):
    cue = "verse-{0}\n00:{0:02}.000 --> 00:{0:02}.900 align:start\n<v Ana><00:{0:02}.100><c>{1}</c>"
    cues = (cue.format(index, html.escape(line)) for index, line in enumerate(lines))
    return "WEBVTT\nLanguage: en\n\n" + "\n\nNOTE to check\n\n".join(cues)


def format_sbv(lines):
    return "".join("0:00:{0:02}.000,0:00:{0:02}.900\n{1}\n\n".format(*i) for i in enumerate(lines))


def format_ssa(lines):
    event = "Dialogue: 0,0:00:01.00,0:00:02.00,Default,,0,0,0,,{\\k20}"
    events = (event + "\\N".join(lines[index : index + 2]) for index in range(0, len(lines), 2))
    return "[Script Info]\nTitle: Ferry\n\n[Events]\nFormat: Layer, Start\n" + "\n".join(events)


def format_ttml(lines):
    body = "".join(
        '<p begin="1s">\n'
        + "\n  ".join(f'<span begin="1s">{html.escape(word)}</span>' for word in line.split())
        + '<span ttm:role="x-translation">a translation</span></p>'
        for line in lines
    )
    head = "<head><metadata><songwriter>Ana</songwriter></metadata></head>"
    return f'<?xml version="1.0"?>\n<tt xml:lang="en">{head}<body><div>{body}</div></body></tt>'


@pytest.mark.parametrize(
    "format_lines", [format_srt, format_vtt, format_sbv, format_ssa, format_ttml]
)
@settings(max_examples=40)
@given(lines=st.lists(LINES, min_size=1, max_size=8), line_ending=st.sampled_from(["\n", "\r\n"]))
def test_subtitles_normalize_to_their_lines(format_lines, lines, line_ending):
    assert normalize_lyrics(format_lines(lines).replace("\n", line_ending)) == "\n".join(lines)


@given(
    lines=st.lists(LINES, min_size=1, max_size=20),
    template=st.sampled_from(
        ["[{:02}:{:02}.50]", "[{}:{:02}]", "[{:02}:{:02}:50] ", "[0:{:02}:{:02}.5]"]
    ),
)
def test_lrc_lines_repeat_in_the_order_of_their_timestamps(lines, template):
    prefixes = dict.fromkeys(sorted(lines), "")
    for index, line in enumerate(lines):
        prefixes[line] += template.format(*divmod(7 * index + 1, 60))
    text = "[ti:Ferry]\n" + "\n".join(prefix + line for line, prefix in prefixes.items())
    assert normalize_lyrics(text) == "\n".join(lines)


def test_lrc_expansion_is_bounded():
    timestamps = "".join("[{}:{:02}]".format(*divmod(second, 60)) for second in range(5000))
    assert 0 < len(normalize_lyrics(timestamps + "la " * 15_000)) < 2 * MAX_LYRICS_CHARACTERS


@pytest.mark.parametrize(
    "template",
    [
        "3 ContributorsTranslationsDeutschFerry Lyrics[Verse]\n{}\nYou might also like{}1.2KEmbed",
        "1 ContributorFerry LyricsA song about a boat.\nIt was… Read More {}\n{}Embed",
        "Ferry Lyrics[Intro]\n{}\nSee Ana LiveGet tickets as low as $9You might also like\n{}",
        "{}\n{}7EmbedShare URLCopyEmbedCopy",
        "{}\n{}\n...\n\n******* This Lyrics is NOT for Commercial use *******\n(123)",
        "[00:00.00]Ferry - Ana\n[00:00.30] 作词 : Ana\n[00:00.60]编曲：Rui\n[00:09]{}\n[00:12]{}",
        "คำร้อง/ทำนอง : สายฝน\n{}\n{}\nComposição: Ana / Rui",
        "Written by Ana Lima\n{}\n{}\nSongwriters: Ana\nLyrics © Pier Music",
    ],
)
def test_page_text_and_credits_are_removed(template):
    assert normalize_lyrics(template.format(FIRST, SECOND)) == f"{FIRST}\n{SECOND}"


@pytest.mark.parametrize(
    "line",
    [
        "You might also like the rain",
        "Written by the stars",
        "She said: go home",
        "See you live again",
        "These Lyrics are for you",
        "Meet me at 10:30 --> sharp",
        "AMANHÃ É NAÇÃO…",
    ],
)
def test_lines_that_resemble_page_text_are_preserved(line):
    assert normalize_lyrics(line) == line.lower().replace("…", "...")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("você é a canção do sertão", "cp1252"),
        ("você é a canção do sertão", "mac_roman"),
        ("i’m on the pier", "cp1252"),
        ("ฝนตกลงทุ่งนา", "latin-1"),
        ("река уносит песню", "cp1251"),
    ],
)
def test_mojibake_is_repaired(text, encoding):
    assert normalize_lyrics(text.encode().decode(encoding)) == normalize_lyrics(text)


@pytest.mark.parametrize("prefix", ["&#", "&amp;#"])
def test_character_reference_may_have_any_number_of_digits(prefix):
    assert normalize_lyrics(f"la {prefix}{'9' * 5000}; la") == "la \ufffd la"
    assert normalize_lyrics(f"n{prefix}{'0' * 5000}227;o") == "não"


FRAGMENTS = (
    "<tt> <body> </p> < > [ ] 00:01 .5 , --> &# 9 ; Dialogue: { } Embed Lyrics Ã ٣ ²".split()
)


@given(st.lists(st.sampled_from([*FRAGMENTS, "\n", " "])).map("".join))
def test_malformed_markup_normalizes_to_trimmed_lines(text):
    assert all(line == line.strip() != "" for line in normalize_lyrics(text).splitlines())
