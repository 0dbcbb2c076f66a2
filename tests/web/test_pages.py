"""The pages, in headless Chromium, on the embedded catalog with no Redis."""

import functools
import http.server
import threading

import httpx
import pytest
from playwright.sync_api import expect

from genretag.shared.catalog import Catalog
from genretag.trainer.data.loading import load_labelled_songs
from harness.deployment import Deployment
from harness.servers import HOST
from tests.web.seeding import XSS_PAYLOAD, seed_catalog

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def server(tmp_path_factory, sample_directory, trained_settings):
    with Deployment(tmp_path_factory.mktemp("pages")) as deployment:
        seed_catalog(deployment, sample_directory, trained_settings)
        deployment.url = deployment.serve()
        yield deployment


def test_pages_fit_a_phone_and_load_no_external_resources(server, page):
    requests, console_messages = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: console_messages.append(message.text))
    page.set_viewport_size({"width": 360, "height": 740})
    for path, text in {
        "": "Lukthung",
        "review": XSS_PAYLOAD,
        "changes": "None.",
        "try": "No song",
        "docs": "POST /api/songs",
    }.items():
        page.goto(f"{server.url}/{path}")
        expect(page.locator("main")).to_contain_text(text)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
    assert all(url.removeprefix("blob:").startswith(server.url) for url in requests)
    assert console_messages == []


def test_review_page_is_operable_by_keyboard(server, page):
    _, first, second, third, *_ = httpx.get(f"{server.url}/api/review").json()["songs"]
    page.goto(f"{server.url}/review")
    title, badges = page.locator("#title"), page.locator(".badge")
    expect(title).to_have_text(XSS_PAYLOAD)  # the undecided song comes first
    assert page.locator("img").count() == 0
    page.get_by_label("Your name").fill("Nok")
    page.keyboard.press("Enter")
    page.keyboard.press("g")
    page.keyboard.type("หมอลำ\n")
    expect(badges.nth(0)).to_have_text("✓ หมอลำ")
    page.keyboard.press("Space")
    page.wait_for_function("() => document.getElementById('player').currentTime > 0")
    with page.expect_response("**/excerpt?*start=0.4") as response:
        page.keyboard.press("ArrowRight")
    assert response.value.ok
    page.locator("#player").click(position={"x": 25, "y": 19})  # it must not keep the keys
    for key in ("Enter", "Digit2", "Shift+Digit1", "Enter", "Digit3", "Enter"):
        page.keyboard.press(key)
    expect(badges.nth(3)).to_contain_text("✓")
    page.keyboard.press("u")
    expect(badges.nth(3)).to_have_text(third["predicted"][0])
    with Catalog(server.settings.catalog_url) as catalog:
        labels = {song.id: song.labels for song in load_labelled_songs(None, catalog, print)}
    assert labels.pop(second["id"])[1:] == tuple(second["predicted"])
    assert labels == {"a/ก ?#.mp3": ("หมอลำ",), first["id"]: tuple(first["predicted"])}

    page.keyboard.press("/")
    page.keyboard.type("samba-4")
    expect(badges).to_have_text(["Samba", "Samba"])
    page.get_by_label("Id, title").clear()
    page.get_by_label("Artist starts").fill("synthetic s")
    expect(badges).to_have_text(["Samba", "Samba", "Sertanejo", "Sertanejo"])
    page.get_by_label("Genre", exact=True).select_option("Samba")
    expect(badges).to_have_text(["Samba", "Samba"])
    page.get_by_label("Language").fill("ไทย")
    expect(page.locator("#search-status")).to_have_text("No song matches.")


def test_try_page_tags_lyrics_and_audio(server, page, sample_directory):
    page.goto(f"{server.url}/try")
    lyrics = httpx.get(f"{server.url}/api/review?genre=Samba").json()["songs"][0]["lyrics"]
    page.get_by_label("Lyrics").fill(lyrics)
    page.get_by_role("button", name="Tag").click()
    expect(page.locator("#prediction")).to_have_text("Samba")
    page.get_by_role("button", name="Clear").click()
    expect(page.locator("#prediction")).to_have_text("No song yet")
    expect(page.locator("#scores")).to_be_empty()
    page.get_by_role("button", name="Tag").click()
    expect(page.get_by_role("alert")).to_contain_text("Provide an audio file")
    page.get_by_role("button", name="Dismiss").click()
    expect(page.locator("#error")).to_be_hidden()
    page.get_by_label("Lyrics").fill(lyrics.split()[0])
    page.get_by_role("button", name="Tag").click()
    expect(page.locator("#prediction")).to_have_text("undecided")
    expect(page.locator("#details")).to_contain_text("fewer than 5 different words")
    page.get_by_role("button", name="Clear").click()
    page.locator("[type=file]").set_input_files(sample_directory / "audio/metal-4a.mp3")
    expect(page.locator("#prediction")).to_have_text("Metal")
    expect(page.locator("#input-name")).to_have_text("metal-4a.mp3")
    expect(page.locator(".strip")).to_have_count(6)
    page.locator("[type=file]").set_input_files(sample_directory / "new.csv")
    expect(page.locator("#details")).to_contain_text("unreadable")


def test_cross_origin_page_cannot_read_or_write(server, page, tmp_path):
    (tmp_path / "index.html").write_text("<p>Another site")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer((HOST, 0), handler) as other_origin:
        threading.Thread(target=other_origin.serve_forever, daemon=True).start()
        page.goto(f"http://{HOST}:{other_origin.server_port}/")
        outcomes = page.evaluate(
            """async (url) => {
              const getOutcome = (promise) => promise.then(() => "allowed", () => "rejected");
              const body = new Blob(["{}"]);
              await getOutcome(fetch(`${url}/api/retry`, {method: "POST", mode: "no-cors", body}));
              const audio = new Audio(`${url}/api/excerpt?id=metal-4a`);
              const playback = new Promise((resolve, reject) => {
                [audio.oncanplay, audio.onerror] = [resolve, reject];
              });
              return [await getOutcome(playback), await getOutcome(fetch(`${url}/api/songs`))];
            }""",
            server.url,
        )
        other_origin.shutdown()
    assert outcomes == ["rejected", "rejected"]
    assert server.read_status()["backlog"]["jobs"]["queued"] == 0


def test_overview_shows_progress_and_retries_failures(server, page):
    page.goto(server.url)
    expect(page.locator("#outcomes")).to_have_text("12 tagged, 1 undecided, 1 failed")
    expect(page.locator("#failures")).to_contain_text("the audio file is missing")
    expect(page.locator("#peak")).not_to_contain_text("peak 0 ")
    page.get_by_role("button", name="Retry").click()
    expect(page.get_by_role("status")).to_contain_text("wait for `genretag run`")
    expect(page.locator("#backlog")).to_have_text("1")
    expect(page.locator("#time-left")).to_have_text("Idle")
    expect(page.locator("#problems li")).to_contain_text(["Redis is down", "No worker", "No sched"])
    assert "1 failed" in server.run("run", expected_status=1).stdout
    expect(page.locator("#time-left")).to_have_text("Done")
    page.route("**/api/status", lambda route: route.abort())
    expect(page.locator("#outdated")).to_contain_text("These figures are from")
    page.unroute("**/api/status")
    expect(page.locator("#outdated")).to_be_hidden()
    page.get_by_role("link", name="the audio file is missing").click()
    expect(page.locator("#songs li")).to_contain_text(["/gone.mp3"])
