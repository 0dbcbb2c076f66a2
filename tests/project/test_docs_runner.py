"""The checks of the docs fail when a page is wrong."""

from importlib.metadata import version

import pytest

from harness.docs_runner import DocsRunner, extract_options
from harness.output_matching import matches_output

OUTPUT = "Published v1: 6 genres in 2.5 s.\n\nLukthung 0.87    song-a\nMetal 0.90  song-b\n"


@pytest.mark.parametrize(
    "expected",
    [
        OUTPUT,
        "Published v1: 6 genres in 40 ms.\nLukthung 0.85 song-a\nMetal 0.93 song-b",
        "...\nMetal 0.90 song-b",
        "Published v1: ...\n...\nLukthung 0.87 song-a\n...",
    ],
)
def test_output_matches_with_wildcards_and_tolerances(expected):
    assert matches_output(expected, OUTPUT)


@pytest.mark.parametrize(
    "expected",
    [
        OUTPUT.replace("v1", "v2"),
        OUTPUT.replace("6 genres", "7 genres"),
        OUTPUT.replace("0.87", "0.77"),
        OUTPUT.replace("Metal", "Samba"),
        OUTPUT.replace("song-b", "song"),
        OUTPUT + "Samba 0.50 song-c",
        "Published v1: ...",
        "...\nMetal 0.90 song-b\n...\nLukthung 0.87 song-a\n...",
    ],
)
def test_incorrect_output_does_not_match(expected):
    assert not matches_output(expected, OUTPUT)


def test_page_with_incorrect_output_fails(empty_deployment, tmp_path):
    runner, page = DocsRunner(empty_deployment, tmp_path), tmp_path / "page.md"
    page.write_text(f"```console\n$ genretag --version\n...{version('genretag')}\n```\n")
    assert runner.run_page(page).keys() == {"genretag --version"}
    page.write_text("```console\n$ genretag --version\n...99.9.9\n```\n")
    with pytest.raises(AssertionError, match="differs from the docs"):
        runner.run_page(page)


def test_standard_error_is_compared_and_a_failure_raises(empty_deployment, tmp_path):
    runner = DocsRunner(empty_deployment, tmp_path)
    assert runner.run_command("echo log >&2; echo result") == "result\n"
    runner.run_command("echo log >&2; echo result", "log\nresult")
    with pytest.raises(AssertionError, match="differs from the docs"):
        runner.run_command("echo log >&2; echo result", "result")
    with pytest.raises(AssertionError, match="exit 3"):
        runner.run_command("exit 3")


def test_options_are_extracted_as_whole_words():
    text = "`cancel [--retags]`, --whole-track, --format=csv -o | --- | a--b"
    assert extract_options(text) == {"--retags", "--whole-track", "--format", "-o"}
