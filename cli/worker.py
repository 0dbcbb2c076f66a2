"""`genretag worker`."""

import typer

from genretag.cli.options import MetricsPortOption, read_settings


def run_worker(metrics_port: MetricsPortOption = None) -> None:
    """Tag queued songs as a Celery worker. Run one per GPU or CPU host."""
    from genretag.worker.celery_worker import create_worker_app

    worker = create_worker_app(read_settings(metrics_port)).Worker()
    worker.start()
    raise typer.Exit(2 if worker.exitcode else 0)
