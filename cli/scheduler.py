"""`genretag scheduler`."""

from genretag.cli.options import MetricsPortOption, read_settings


def run_scheduler(metrics_port: MetricsPortOption = None) -> None:
    """Queue new and changed songs, recover lost jobs, sync sources, and export backlog metrics."""
    from genretag.shared.logs import configure_logging
    from genretag.worker.scheduler import Scheduler

    configure_logging()
    Scheduler(read_settings(metrics_port)).run()
