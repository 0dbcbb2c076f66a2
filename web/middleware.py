"""Checks each request's host, origin, credentials and size, and adds security headers."""

import json
import re
from ipaddress import ip_address

from fastapi import HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse, Response
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from genretag.shared.errors import UnavailableError
from genretag.web.auth import build_login_redirect, is_authenticated

MAX_UPLOAD_BYTES = 200 * 10**6
MAX_BODY_BYTES = 20 * 10**6
MAX_UNAUTHENTICATED_BODY_BYTES = 10_000
MAX_JSON_VALUES = 50_000  # validation allocates an error of about 1 kB for each invalid value
PAGE_PATHS = ("/", "/review", "/changes", "/try", "/docs", "/login")
PUBLIC_PATHS = ("/login", "/healthz", "/static/style.css")
SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; media-src blob:; img-src 'self' data:; "
    "frame-ancestors 'none'; form-action 'self'; base-uri 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "private, no-cache",
}
# Outside of strings, one of `,[{` precedes each array item and object member.
_JSON_VALUE_PREFIX = r'(?:[^",\[{]++|"(?:[^"\\]++|\\.)*+")*+[,\[{]'
_TOO_MANY_JSON_VALUES = re.compile(rf"(?:{_JSON_VALUE_PREFIX}){{{MAX_JSON_VALUES + 1}}}+")


def is_loopback(host: str) -> bool:
    """Return whether `host` is a loopback address or `localhost`."""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class SecurityMiddleware:
    """ASGI middleware. If `token` is None, it accepts only loopback host names."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        remaining_bytes = max_bytes = _get_body_limit(scope["path"])
        request, json_body = Request(scope), bytearray()
        is_json = "json" in (request.headers.get("content-type") or "json").lower().split(";")[0]

        async def receive_with_limit() -> Message:
            nonlocal remaining_bytes
            message = await receive()
            remaining_bytes -= len(message.get("body", b""))
            if remaining_bytes < 0:
                raise HTTPException(413, _format_size_error(max_bytes))
            if is_json:
                json_body.extend(message.get("body", b""))
                if not message.get("more_body"):
                    _check_json_value_count(json_body)
                    json_body.clear()
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(SECURITY_HEADERS)
            await send(message)

        try:  # a session is read from the catalog
            rejection = await run_in_threadpool(self._check_request, request, max_bytes)
        except UnavailableError:
            rejection = _build_rejection(503, "The catalog is unavailable.")
        handler = rejection or self._app
        await handler(scope, receive_with_limit, send_with_headers)

    def _check_request(self, request: Request, max_bytes: int) -> Response | None:
        """Return the response that rejects `request`, or None if it is allowed."""
        path, headers = request.scope["path"], request.headers
        host = headers.get("host", "")
        hostname = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        if not self._token and not is_loopback(hostname):  # prevents DNS rebinding
            return _build_rejection(
                403, "Use localhost, or set GENRETAG_WEB_TOKEN to allow other host names."
            )
        is_navigation = request.method == "GET" and path in PAGE_PATHS
        if not is_navigation and _is_cross_origin(request):
            return _build_rejection(403, "Cross-origin requests are not allowed.")
        if self._token and path not in PUBLIC_PATHS and not is_authenticated(request, self._token):
            if is_navigation:
                return build_login_redirect(request)
            return _build_rejection(401, "Send the header `Authorization: Bearer TOKEN`.")
        if int(headers.get("content-length", 0)) > max_bytes:
            return _build_rejection(413, _format_size_error(max_bytes))
        return None


def _is_cross_origin(request: Request) -> bool:
    """Browsers send Sec-Fetch-Site only to loopback and over TLS; otherwise, compare Origin."""
    if fetch_site := request.headers.get("sec-fetch-site"):
        return fetch_site not in ("same-origin", "none")
    origin = request.headers.get("origin")
    return origin is not None and origin.partition("://")[2] != request.headers.get("host")


def _check_json_value_count(body: bytearray) -> None:
    """Raise `HTTPException` if `body` has over `MAX_JSON_VALUES` values, without parsing it."""
    if _TOO_MANY_JSON_VALUES.match(body.decode(json.detect_encoding(body), "replace")):
        raise HTTPException(413, f"The request body has over {MAX_JSON_VALUES:,} JSON values.")


def _get_body_limit(path: str) -> int:
    if path in PUBLIC_PATHS:
        return MAX_UNAUTHENTICATED_BODY_BYTES
    return MAX_UPLOAD_BYTES if path == "/api/try" else MAX_BODY_BYTES


def _format_size_error(max_bytes: int) -> str:
    return f"The request body exceeds the limit of {max_bytes / 10**6:g} MB."


def _build_rejection(status_code: int, detail: str) -> Response:
    headers = {"WWW-Authenticate": "Bearer"} if status_code == 401 else {}
    return JSONResponse({"detail": detail}, status_code, headers)
