"""Authentication with the server's token: a bearer header, or a session from the login page."""

import hmac
import re
import secrets
from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse

from genretag.shared.catalog.expiring_keys import create_session, delete_session, is_session_active
from genretag.web.dependencies import ServicesDependency, get_services
from genretag.web.templating import render_page

COOKIE_NAME = "genretag"
SESSION_TTL_SECONDS = 30 * 86400
LOCAL_PAGE_PATTERN = re.compile(r"/[a-z]*(\?[!-~]*)?")

router = APIRouter()


def is_authenticated(request: Request, token: str) -> bool:
    """Return whether `request` carries `token` as a bearer token, or an active session's cookie."""
    scheme, _, credentials = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return _matches_secret(credentials.strip(), token)
    if not (session_id := request.cookies.get(COOKIE_NAME)):
        return False
    return is_session_active(get_services(request).catalog, _hash_session(session_id, token))


def build_login_redirect(request: Request) -> Response:
    """Redirect to the login form, which then returns to the page of `request`."""
    query = request.scope["query_string"].decode("latin-1")
    page = request.scope["path"] + (f"?{query}" if query else "")
    return RedirectResponse(f"/login?{urlencode({'next': page})}", 303)


@router.get("/login")
def render_login(request: Request, services: ServicesDependency, next: str = "/") -> Response:
    """Render the login form, or redirect to the overview if no token is configured."""
    if not services.token:
        return RedirectResponse("/", 303)
    return render_page(request, "login", next=next)


@router.post("/login")
def submit_login(
    request: Request,
    services: ServicesDependency,
    token: Annotated[str, Form()] = "",
    next: Annotated[str, Form()] = "/",
) -> Response:
    """Start a session if `token` is valid, and redirect to `next` if it is a local page."""
    if not services.token or not _matches_secret(token.strip(), services.token):
        return render_page(request, "login", 401, invalid_token=True, next=next)
    session_id = secrets.token_urlsafe()
    create_session(services.catalog, _hash_session(session_id, services.token), SESSION_TTL_SECONDS)
    response = RedirectResponse(next if LOCAL_PAGE_PATTERN.fullmatch(next) else "/", 303)
    response.set_cookie(
        COOKIE_NAME,
        session_id,
        max_age=SESSION_TTL_SECONDS,
        httponly=True,
        samesite="lax",  # a link from another site opens its page; other requests are rejected
        secure=request.headers.get("origin", "").startswith("https:"),
    )
    return response


@router.post("/logout")
def submit_logout(request: Request, services: ServicesDependency) -> Response:
    """End the session of `request`."""
    if services.token and (session_id := request.cookies.get(COOKIE_NAME)):
        delete_session(services.catalog, _hash_session(session_id, services.token))
    response = RedirectResponse("/login", 303)
    response.delete_cookie(COOKIE_NAME)
    return response


def _hash_session(session_id: str, token: str) -> str:
    """Key the hash with `token`, so that changing the token ends every session."""
    return hmac.new(token.encode(), session_id.encode(errors="replace"), "sha256").hexdigest()


def _matches_secret(candidate: str, secret: str) -> bool:
    return hmac.compare_digest(candidate.encode(errors="replace"), secret.encode())
