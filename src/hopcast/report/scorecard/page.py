"""The scorecard's page, with our figure for each claim."""

import base64
from collections.abc import Mapping, Sequence
from pathlib import Path

from hopcast.base.files import StrPath
from hopcast.report.netcalc.claims import LEAST_SEEDS
from hopcast.report.page import write_page
from hopcast.report.scorecard.rules import RULES
from hopcast.report.scorecard.sheets import Sheet


def write_scorecard(
    sheets: Sequence[Sheet], pngs: Sequence[StrPath], captions: Mapping[str, str], path: StrPath
) -> None:
    """`captions` are by the figures' keys, and in the order of the `pngs`."""
    figures = {
        key: {
            "caption": caption,
            "file": str(png),
            "base64": base64.b64encode(Path(png).read_bytes()).decode(),
        }
        for (key, caption), png in zip(captions.items(), pngs, strict=True)
    }
    write_page(
        "scorecard/page.html.j2", path, sheets=sheets, figures=figures, rules=RULES, least_seeds=LEAST_SEEDS
    )
