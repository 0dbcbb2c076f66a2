"""`genretag doctor`."""

import typer

from genretag.cli.options import read_settings
from genretag.shared.logs import redact_secrets, replace_control_characters


def check_installation() -> None:
    """Check the catalog, broker, registry, device and audio, and report what to fix."""
    from genretag.worker.diagnostics import run_diagnostics

    is_healthy = True
    for component, result in run_diagnostics(read_settings()):
        print(
            f"{result.level:5}{component:10}{replace_control_characters(redact_secrets(result.message))}",
            flush=True,
        )
        is_healthy &= result.level != "FIX"
    raise typer.Exit(0 if is_healthy else 2)
