"""The scorecard as a spreadsheet, and as a LaTeX table for each paper."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import pandas as pd

from hopcast.report.report_table import Column, ReportTable
from hopcast.report.scorecard.claim import Row
from hopcast.report.scorecard.rules import Check
from hopcast.report.scorecard.sheets import Sheet

_CLAIM_COLUMNS = ("paper", "place", "claim", "status", "reason")
_CHECK_COLUMNS = ("comparison", "paper_value", "value", "low", "high", "beside", "rule", "passes")


def _check_cells(check: Check) -> dict[str, Any]:
    return asdict(check.ours) | {
        "comparison": check.what,
        "paper_value": check.paper,
        "beside": check.beside,
        "rule": check.rule,
        "passes": not check.fault,
    }


def every_comparison(sheets: Sequence[Sheet]) -> pd.DataFrame:
    """Return a line for each comparison, and one for each claim that has none."""
    lines = []
    for sheet in sheets:
        for row in sheet.rows:
            claim = vars(row) | {"paper": sheet.key, "notes": " ".join(row.notes)}
            lines += [claim | _check_cells(check) for check in row.checks] or [claim]
    return pd.DataFrame(lines, columns=[*_CLAIM_COLUMNS, *_CHECK_COLUMNS, "notes", "evidence", "figure"])


def _finding(row: Row) -> str:
    sentences = []
    for check in row.checks:
        ours = f"{check.value_text} {check.interval_text}".strip()
        fault = f", and {check.fault}" if check.fault else ""
        sentences.append(f"{check.what}: {ours}; paper: {check.paper}{fault}.")
    if row.status == "not testable here":
        sentences.append(row.reason)
    return " ".join(sentences)


def paper_table(sheet: Sheet) -> ReportTable:
    return ReportTable(
        sheet.key,
        f"{sheet.title} ({sheet.citation}), claim by claim. Brackets hold 95% intervals.",
        [
            Column("Claim", "{place}: {claim}", is_prose=True),
            Column("Finding", "{finding}", aside="{notes}", is_prose=True),
            Column("Status", "{status}"),
        ],
        [vars(row) | {"finding": _finding(row), "notes": " ".join(row.notes)} for row in sheet.rows],
    )
