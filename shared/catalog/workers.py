"""Operations on the heartbeats of workers."""

from sqlalchemy import delete, select

from genretag.shared.catalog.database import Catalog
from genretag.shared.catalog.schema import workers


def list_live_workers(catalog: Catalog) -> list[dict[str, str]]:
    """Return the `name`, `model` and `device` of each worker whose heartbeat has not expired."""
    query = select(workers.c.name, workers.c.model, workers.c.device).order_by(workers.c.name)
    rows = catalog.fetch_rows(query.where(workers.c.expires_at > catalog.dialect.now))
    return [row._asdict() for row in rows]


def record_heartbeat(
    catalog: Catalog, name: str, *, model: str, device: str, ttl_seconds: float
) -> None:
    """Register the worker `name` as live for the next `ttl_seconds`."""
    values = {"model": model, "device": device, "expires_at": catalog.dialect.now + ttl_seconds}
    insert = catalog.dialect.build_insert(workers).values(name=name, **values)
    catalog.execute(insert.on_conflict_do_update(index_elements=[workers.c.name], set_=values))


def unregister_worker(catalog: Catalog, name: str) -> None:
    """Delete the heartbeat of the worker `name`, and all expired heartbeats."""
    is_expired = workers.c.expires_at < catalog.dialect.now
    catalog.execute(delete(workers).where((workers.c.name == name) | is_expired))
