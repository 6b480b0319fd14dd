"""The report: one HTML file, whose first printed page stands alone.

Importing this loads matplotlib and jinja2, so do it only when a report is asked for.
"""

from .page import check_report_output, write_report

__all__ = ["check_report_output", "write_report"]
