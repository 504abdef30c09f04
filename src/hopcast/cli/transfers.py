"""Flows of transfers, printed for people."""

from collections.abc import Sequence
from itertools import islice, pairwise
from pathlib import Path

import pandas as pd

from hopcast.cli.output import MAX_PRINTED_FLOWS, column_widths, print_columns
from hopcast.network.flow import Flow
from hopcast.predict.transfer_wording import TransferTable, ends_text, transfer_table

# With more flows of transfers, their size classes are printed only on request, and their ends not at all.
MAX_DETAILED_FLOWS = 10


def _cells(table: TransferTable) -> list[list[str]]:
    lines = [["flow", *(name for _, name in table.headings), "SLO", "verdict"]]
    for before, line in pairwise([table.lines[0], *table.lines]):
        if before.is_range and not line.is_range:
            lines.append([""] * len(lines[0]))
        lines.append(
            [f"  {line.label}" if line.is_range else line.label, *line.values, line.slo, line.verdict]
        )
        if any(line.spans):
            lines.append(["    90%", *line.spans, "", ""])
    return lines if any(line.slo for line in table.lines) else [line[:-2] for line in lines]


def _measures_line(table: TransferTable, widths: Sequence[int]) -> str:
    """Return the line that has each measure's name above its columns."""
    remaining = iter(widths)
    parts = []
    for measure, columns in [("", 1), *table.measures]:
        width = sum(islice(remaining, columns)) + 2 * (columns - 1)
        has_rule = measure and width >= len(measure) + 4
        parts.append(f" {measure} ".center(width, "-") if has_rule else measure.center(width))
    return "  ".join(parts).rstrip()


def print_transfers(
    cases: Sequence[pd.DataFrame], flows: Sequence[Flow], by_size: bool, output: Path | None
) -> list[str]:
    """Print the table, and return the lines that explain it. Each case is a table by size."""
    is_detailed = len(flows) <= MAX_DETAILED_FLOWS
    shown = flows[:MAX_PRINTED_FLOWS] if output else flows
    table = transfer_table(cases, shown, with_classes=by_size or is_detailed)
    lines = _cells(table)
    print(_measures_line(table, column_widths(lines)))
    print_columns(lines, [0, *range(len(table.headings) + 1, len(lines[0]))])
    if len(shown) < len(flows):
        print(f"... and {len(flows) - len(shown):,} more flows, in {output}")
    print()
    if is_detailed:
        return [*(f"{flow.name}: {ends_text(flow)}." for flow in flows), *table.legend]
    return table.legend if by_size else [*table.legend, "--by-size adds a line for each size class."]
