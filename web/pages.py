"""The routes of the HTML pages, whose scripts fetch their data from the API."""

from fastapi import APIRouter, Request, Response

from genretag.web.api.examples import EXAMPLES
from genretag.web.dependencies import ServicesDependency
from genretag.web.middleware import MAX_BODY_BYTES, MAX_UPLOAD_BYTES
from genretag.web.review_lists import LIST_NAMES, QUEUE_NAMES
from genretag.web.templating import render_page

router = APIRouter()


@router.get("/")
def render_overview(request: Request) -> Response:
    """Render the overview of throughput, backlog, workers and failures."""
    return render_page(request, "overview")


@router.get("/review")
def render_review(request: Request) -> Response:
    """Render the page for accepting and correcting predictions."""
    return render_page(request, "review", list_names=LIST_NAMES, queue_names=QUEUE_NAMES)


@router.get("/changes")
def render_changes(request: Request) -> Response:
    """Render the page that lists and undoes changes of labels."""
    return render_page(request, "changes")


@router.get("/try")
def render_try(request: Request, services: ServicesDependency) -> Response:
    """Render the page for tagging an upload, and start loading the model."""
    services.tagger.warm_up()
    return render_page(request, "try", max_upload_bytes=MAX_UPLOAD_BYTES)


@router.get("/docs")
def render_docs(request: Request) -> Response:
    """Render the API reference from the OpenAPI document."""
    return render_page(
        request,
        "docs",
        api=request.app.openapi(),
        examples=EXAMPLES,
        max_body_bytes=MAX_BODY_BYTES,
        max_upload_bytes=MAX_UPLOAD_BYTES,
    )


@router.get("/healthz")
def get_health() -> str:
    """Respond to a liveness probe."""
    return "ok"
