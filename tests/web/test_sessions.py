"""Signing in and out."""

import httpx
from playwright.sync_api import expect

from genretag.shared.catalog.expiring_keys import create_session, is_session_active

TOKEN = "a token of some length"


def test_sign_in_returns_to_the_page_and_sign_out_ends_one_session(empty_deployment, page):
    empty_deployment.configure(web_token=TOKEN)
    url = empty_deployment.serve()
    other_client = httpx.Client(base_url=url)
    for target in ("//music.example", "/\\music.example", "https://music.example"):
        response = other_client.post("/login", data={"token": TOKEN, "next": target})
        assert response.headers["location"] == "/"
    page.goto(f"{url}/review?queue=all&q=ทะเล")
    for token in ("incorrect", TOKEN):
        page.get_by_label("Server token").fill(token)
        page.get_by_role("button", name="Sign in").click()
    expect(page.locator("[name=q]")).to_have_value("ทะเล", timeout=60_000)
    (cookie,) = page.context.cookies()
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("Server token")).to_be_visible(timeout=60_000)
    assert httpx.get(f"{url}/api/songs", cookies={"genretag": cookie["value"]}).status_code == 401
    assert other_client.get("/api/songs").status_code == 200


def test_session_expires(catalog):
    create_session(catalog, "expired", -1)
    assert not is_session_active(catalog, "expired")
    create_session(catalog, "first", 60)
    create_session(catalog, "second", 60)
    assert is_session_active(catalog, "first")
