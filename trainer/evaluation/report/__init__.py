"""A self-contained HTML evaluation report."""

from genretag.trainer.evaluation.report.render import write_report

__all__ = ["write_report"]
