"""The review and changes pages in headless Chromium, with several editors and a failing network."""

import itertools
from urllib.parse import parse_qs, urlsplit

import httpx
import pytest
from playwright.sync_api import expect

from genretag.shared.catalog import Catalog
from genretag.shared.catalog.importer import import_songs
from genretag.shared.song import Song
from harness.deployment import Deployment
from tests.shared.catalog.fake_worker import tag_waiting_songs

expect.set_options(timeout=60_000)

SAVE_URL, UNDO_URL = "**/api/review/labels", "**/undo"
batch_numbers = itertools.count()
on_both_databases = pytest.mark.parametrize("database", ["sqlite", "postgresql"])


class ReviewBatch:
    """Twelve tagged songs of one artist on three albums, which only one test uses."""

    def __init__(self, deployment, browser):
        self.url, self.browser, self.page_errors = deployment.url, browser, []
        self.name = f"batch{next(batch_numbers):03}"
        self.ids = [f"{self.name}-{index}" for index in range(12)]
        songs = [
            Song(id, lyrics="la\n" * 30, title=f"Song {i}", artist=self.name, album=f"LP {i // 4}")
            for i, id in enumerate(self.ids)
        ]
        with Catalog(deployment.settings.catalog_url) as catalog:
            import_songs(catalog, songs)
            tag_waiting_songs(catalog, predicted=("Pop",), scores={"Pop": 0.7, "Rock": 0.2})

    def open_page(self, author="Ana", queue="all", **options):
        page = self.browser.new_page(**options)
        page.on("pageerror", self.page_errors.append)
        page.goto(f"{self.url}/review?queue={queue}&artist={self.name}")
        expect(page.locator("#title")).to_contain_text("Song")
        page.locator("#author").fill(author)
        page.keyboard.press("Enter")
        return page

    def read_labels(self):
        songs = httpx.get(f"{self.url}/api/songs", params={"q": self.name}).json()["songs"]
        return {self.ids.index(song["id"]): song["labels"] for song in songs if song["labels"]}


@pytest.fixture(scope="module")
def deployments(tmp_path_factory):
    with (
        Deployment(tmp_path_factory.mktemp("sqlite")) as sqlite,
        Deployment(tmp_path_factory.mktemp("postgresql")) as postgresql,
    ):
        yield {"sqlite": sqlite, "postgresql": postgresql}


@pytest.fixture
def database():
    return "sqlite"


@pytest.fixture
def batch(deployments, database, page, request):
    deployment = deployments[database]
    if not deployment.services:
        if database == "postgresql":
            deployment.configure(catalog_url=request.getfixturevalue("postgres").create_database())
        deployment.url = deployment.serve()
    yield (batch := ReviewBatch(deployment, page.context.browser))
    assert batch.page_errors == []


def press_keys(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def expect_badges(page, *texts):
    for index, text in enumerate(texts):
        expect(page.locator(".badge").nth(index)).to_have_text(text)


def test_save_stores_what_its_button_names(batch):
    page = batch.open_page(author="")
    press_keys(page, "Enter")
    expect(page.get_by_role("status")).to_contain_text("Enter your name")
    page.keyboard.type("Ana\n")
    press_keys(page, "Digit2", "g")
    page.keyboard.type("Blues")
    page.get_by_role("button", name="Save as Rock, Blues").dblclick()
    press_keys(page, "g", "x", "Escape", "j", "g")
    page.keyboard.type("Ska\n")
    expect_badges(page, "✓ Rock, Blues", "Pop", "✓ Ska")
    assert batch.read_labels() == {0: ["Rock", "Blues"], 2: ["Ska"]}
    expect(page.locator("#genres [value=Ska]")).to_have_count(1)

    page.get_by_role("button", name="Undo").click()
    expect(page.locator("#title")).to_have_text("Song 2")
    thai_key = {"key": "/", "code": "Digit2", "bubbles": True}
    page.evaluate("key => document.body.dispatchEvent(new KeyboardEvent('keydown', key))", thai_key)
    press_keys(page, "Space", "Enter")  # neither activates the Undo button
    expect_badges(page, "✓ Rock, Blues", "Pop", "✓ Rock")
    page.get_by_label("Genre", exact=True).focus()
    press_keys(page, "j")
    expect(page.locator("#title")).to_have_text("Song 4")


def test_unsaved_labels_are_shown_retried_and_survive_a_reload(batch):
    page, dialog_types = batch.open_page(), []
    page.on("dialog", lambda dialog: (dialog_types.append(dialog.type), dialog.accept()))
    page.route(SAVE_URL, lambda route: (route.fetch(), route.abort()))  # the response is lost
    press_keys(page, "Enter", "Enter", "k", "Digit2", "Enter")
    expect(page.locator("#unsaved li")).to_contain_text(["not responding", "Song 1", "Song 1"])
    expect_badges(page, "Pop (unsaved)", "Rock (unsaved)", "Pop")
    page.route(SAVE_URL, lambda route: route.fulfill(status=503))
    page.reload()
    expect(page.locator("#unsaved li")).to_contain_text(["HTTP 503", "Song 1", "Song 1"])
    page.unroute(SAVE_URL)
    expect(page.locator("#unsaved")).to_be_hidden()
    expect(page.locator(".badge.people")).to_have_count(2)
    assert (batch.read_labels(), dialog_types) == ({0: ["Pop"], 1: ["Rock"]}, ["beforeunload"])


def test_failed_undo_is_repeated_on_the_same_song(batch):
    page = batch.open_page()
    press_keys(page, "Enter", "Enter")
    page.route(UNDO_URL, lambda route: (route.fetch(), route.abort()), times=1)
    press_keys(page, "u")
    expect(page.get_by_role("alert")).to_contain_text("Not undone")
    press_keys(page, "u")
    expect_badges(page, "✓ Pop", "Pop")
    assert batch.read_labels() == {0: ["Pop"]}


@on_both_databases
def test_editors_get_different_songs_and_see_conflicts(batch):
    ana, nok = batch.open_page("Ana", "uncertain"), batch.open_page("Nok", "uncertain")
    expect(nok.locator("#songs li")).to_contain_text(["Song 10", "Song 11"])
    expect(nok.locator("#search-status")).to_contain_text("Reserved by other editors: 10")
    nok.goto(ana.url)
    expect(nok.locator("#song-id")).to_have_text(f"id {batch.ids[0]}")
    press_keys(ana, "Enter")
    expect_badges(ana, "✓ Pop")
    press_keys(nok, "Digit2", "Enter")
    expect(nok.locator("#unsaved")).to_contain_text(f"by Ana. Now {batch.ids[0]}: Pop")
    assert batch.read_labels() == {0: ["Pop"]}
    nok.get_by_role("button", name="Save mine").click()
    expect_badges(nok, "✓ Rock")
    press_keys(ana, "u")
    expect_badges(ana, "✓ Rock")
    assert batch.read_labels() == {0: ["Rock"]}
    expect(ana.locator("#events li")).to_contain_text(["Ana", "Nok", "Ana"])
    ana.get_by_role("button", name="Withdraw").click()
    expect_badges(ana, "Pop")
    assert batch.read_labels() == {}


@on_both_databases
def test_album_is_labelled_and_undone_as_one_change(batch):
    page = batch.open_page()
    page.get_by_role("button", name="Select the album").click()
    page.get_by_label("Song 5").check()
    press_keys(page, "Digit2", "Enter")
    expect(page.get_by_role("status")).to_have_text("Saved. Other songs changed: 4.")
    expect(page.locator("#title")).to_have_text("Song 4")
    assert batch.read_labels() == {index: ["Rock"] for index in (0, 1, 2, 3, 5)}
    page.get_by_role("link", name="Changes").click()
    expect(page.locator("#changes li").first).to_contain_text("Ana · Songs: 5")
    page.get_by_role("button", name="Undo").first.click()
    expect(page.locator("#changes li").nth(1)).to_contain_text("Undone by")
    assert batch.read_labels() == {}


def test_phone_in_portuguese_finds_labelled_songs_and_opens_them_in_view(batch):
    page = batch.open_page(
        queue="uncertain", locale="pt-BR", viewport={"width": 360, "height": 640}
    )
    page.get_by_role("button", name="Salvar como Pop").click()
    expect_badges(page, "✓ Pop")
    page.locator("[name=q]").fill("song")
    expect(page.locator("#search-status")).to_have_text("Fim da lista.")
    expect_badges(page, "✓ Pop")
    page.locator("#songs li").nth(11).click()
    expect(page.locator("#title")).to_be_in_viewport()
    query = parse_qs(urlsplit(page.url).query)
    assert (query["queue"], query["q"], query["song"]) == (["all"], ["song"], [batch.ids[11]])
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
