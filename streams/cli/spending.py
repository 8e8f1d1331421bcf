"""The part of `factmill status` that is about money."""

from collections.abc import Sequence

from factmill.agents.llm.costs.prices import PRICE_HINT, format_cost
from factmill.streams.cli.terminal import out, plain, show_table
from factmill.streams.monitoring.heartbeat import Heartbeat
from factmill.streams.monitoring.spending import SpendingReport, Spent

_MOST_GROUPS = 20


def show_spending(report: SpendingReport, workers: Sequence[Heartbeat]) -> None:
    if not report.total.calls:
        return
    paused = {group: reason for worker in workers for group, reason in worker.paused_groups.items()}
    shown = sorted(report.groups, key=lambda group: group not in paused)[:_MOST_GROUPS]
    rows = [(group, *_cells(report.groups[group]), paused.get(group, "")) for group in shown]
    show_table(
        "Spending since midnight UTC",
        ("Group", "Calls", "Tokens in", "Tokens out", "Cost", "Paused"),
        [*rows, ("(all)", *_cells(report.total), "")],
    )
    if hidden := len(report.groups) - len(shown):
        out.print(f"With --json, the other {hidden:,} groups are listed too.")
    if report.total.cost_usd is None:
        out.print(plain(PRICE_HINT))


def _cells(spent: Spent) -> tuple[str, ...]:
    return f"{spent.calls:,}", f"{spent.input_tokens:,}", f"{spent.output_tokens:,}", format_cost(spent.cost_usd)
