"""`genretag serve`."""

import os
import socket
from typing import Annotated

import typer

from genretag.cli.options import read_settings
from genretag.cli.terminal import log
from genretag.shared.errors import GenretagError


def serve_app(
    port: Annotated[int, typer.Option(metavar="N", min=1, max=65535)] = 8000,
    host: Annotated[
        str,
        typer.Option(metavar="ADDRESS", help="A non-loopback address requires GENRETAG_WEB_TOKEN."),
    ] = "127.0.0.1",
    roots: Annotated[
        list[str] | None,
        typer.Option("--root", metavar="PATH", help="Also allow the API to add audio under PATH."),
    ] = None,
) -> None:
    """Serve the overview, review and try pages, and the HTTP API."""
    import uvicorn

    from genretag.web.app import create_app
    from genretag.web.dependencies import Services
    from genretag.web.middleware import is_loopback

    settings = read_settings()
    if not is_loopback(host) and not settings.web_token:
        raise GenretagError(
            f"Listening on {host or 'all addresses'} requires authentication. Set "
            "GENRETAG_WEB_TOKEN to a secret, such as the output of `openssl rand -hex 16`."
        )
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise GenretagError(f"Cannot listen: {error.strerror}. Try another --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    extra_roots = [root if "://" in root else os.path.abspath(root) for root in roots or []]
    app = create_app(Services(settings, extra_roots))
    log.info("Serving on http://%s:%d", f"[{host}]" if ":" in host else host, port)
    config = uvicorn.Config(app, log_config=None, server_header=False, timeout_graceful_shutdown=5)
    uvicorn.Server(config).run([listener])
