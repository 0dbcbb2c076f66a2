"""The HTTP server for `/metrics`, `/healthz` and `/readyz`."""

import threading
from collections.abc import Callable
from http.server import ThreadingHTTPServer

from prometheus_client import CollectorRegistry, MetricsHandler

from genretag.shared.errors import GenretagError
from genretag.shared.logs import redact_secrets
from genretag.shared.settings import Settings

type HealthCheck = Callable[[], str | None]
"""Returns an error message, or None if the check passes."""


def start_health_server(
    settings: Settings,
    registry: CollectorRegistry,
    *,
    check_liveness: HealthCheck,
    check_readiness: HealthCheck,
) -> None:
    """Serve `registry` and both checks on a daemon thread, if `settings.metrics_port` is set."""
    if settings.metrics_port is None:
        return
    checks = {"/healthz": check_liveness, "/readyz": check_readiness}

    class Handler(MetricsHandler):
        timeout = 10

        def do_GET(self) -> None:
            if not (check := checks.get(self.path.partition("?")[0])):
                super().do_GET()
                return
            error_message = check()
            self.send_response(503 if error_message else 200)
            self.send_header("Content-Type", "text/plain; charset=utf-8")
            self.end_headers()
            self.wfile.write(f"{redact_secrets(error_message or 'ok')}\n".encode())

    try:
        address = settings.metrics_host, settings.metrics_port
        server = ThreadingHTTPServer(address, Handler.factory(registry))
    except OSError as error:
        raise GenretagError(
            f"Cannot serve metrics on port {settings.metrics_port} ({error.strerror}). "
            "Choose another port with --metrics-port."
        ) from None
    threading.Thread(target=server.serve_forever, name="health-server", daemon=True).start()
