"""One self-contained HTML page of what a pipeline has learned."""

from factmill.streams.report.page import REPORTED_TOPICS, render, write_report

__all__ = ["REPORTED_TOPICS", "render", "write_report"]
