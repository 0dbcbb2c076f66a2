"""Builds the FastAPI application from its routers, middleware and error handlers."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from genretag.shared.errors import (
    GenretagError,
    LabelRevisionError,
    UnavailableError,
    UnknownSongError,
)
from genretag.shared.logs import redact_secrets
from genretag.web import auth, pages
from genretag.web.api import changes, excerpts, jobs, labels, predictions, review, songs, status
from genretag.web.api.schemas import ErrorResponse
from genretag.web.dependencies import Services
from genretag.web.middleware import SecurityMiddleware

HTTP_STATUS_BY_ERROR = {UnknownSongError: 404, UnavailableError: 503}


def create_app(services: Services) -> FastAPI:
    """Create the application. It closes `services` on shutdown."""

    @asynccontextmanager
    async def manage_lifespan(_: FastAPI) -> AsyncIterator[None]:
        services.status_cache.refresh()
        services.genre_count_cache.refresh()
        services.review_count_cache.refresh()
        yield
        services.close()

    # FastAPI's built-in documentation pages are disabled, because they load scripts from a CDN.
    app = FastAPI(
        title="genretag",
        version=version("genretag"),
        lifespan=manage_lifespan,
        docs_url=None,
        redoc_url=None,
        responses={422: {"model": ErrorResponse, "description": "The request is invalid."}},
    )
    app.state.services = services
    for module in (songs, changes, jobs, status, review, labels, excerpts, predictions):
        app.include_router(module.router, prefix="/api")
    for module in (pages, auth):
        app.include_router(module.router, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=Path(__file__).parent / "static"))
    app.add_middleware(SecurityMiddleware, token=services.token)
    app.add_exception_handler(GenretagError, _build_error_response)
    app.add_exception_handler(RequestValidationError, _build_error_response)
    return app


def _build_error_response(_: Request, error: Exception) -> JSONResponse:
    if isinstance(error, RequestValidationError):  # the default handler echoes the request body
        first_error = error.errors()[0]
        location = ".".join(map(str, first_error["loc"])).encode(errors="replace").decode()
        return JSONResponse({"detail": f"{location}: {first_error['msg']}"}, 422)
    if isinstance(error, LabelRevisionError):
        current = {"labels": error.labels, "label_revision": error.label_revision}
        return JSONResponse({"detail": str(error), **current}, 409)
    status_codes = (code for kind, code in HTTP_STATUS_BY_ERROR.items() if isinstance(error, kind))
    return JSONResponse({"detail": redact_secrets(str(error))}, next(status_codes, 422))
