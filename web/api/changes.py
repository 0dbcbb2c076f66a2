"""The route of the change feed."""

from typing import Annotated

from fastapi import APIRouter, Query

from genretag.shared.catalog.change_feed import (
    START_CURSOR,
    parse_cursor,
    read_feed_page,
    read_last_position,
)
from genretag.shared.catalog.results import read_changed_results
from genretag.web.api.schemas import MAX_SONGS_PER_REQUEST, ChangedSong, ChangePage
from genretag.web.dependencies import ServicesDependency

router = APIRouter()


@router.get("/changes")
def read_changes(
    services: ServicesDependency,
    since: Annotated[str, Query(description="The previous page's `cursor`.")] = START_CURSOR,
    limit: Annotated[int, Query(ge=1, le=MAX_SONGS_PER_REQUEST)] = 500,
) -> ChangePage:
    """Return the songs whose result changed, or that were removed, after the cursor `since`."""
    catalog = services.catalog
    page = read_feed_page(catalog, parse_cursor(catalog, since), limit)
    return ChangePage(
        songs=[ChangedSong(**each.as_dict()) for each in read_changed_results(catalog, page.ids)],
        cursor=page.cursor,
        more=page.position < read_last_position(catalog),
    )
