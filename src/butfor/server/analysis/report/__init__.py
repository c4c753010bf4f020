"""An explanation as one HTML file for a post-mortem. It has no script and loads nothing."""

from butfor.server.analysis.report.document import render_report

__all__ = ["render_report"]
