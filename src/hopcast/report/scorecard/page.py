"""The scorecard's page, with our figure for each claim."""

from collections.abc import Sequence

from hopcast.base.files import StrPath
from hopcast.report.netcalc.claims import LEAST_SEEDS
from hopcast.report.page import write_page
from hopcast.report.scorecard.rules import RULES
from hopcast.report.scorecard.sheets import Sheet
from hopcast.report.study_report import Picture


def write_scorecard(sheets: Sequence[Sheet], pictures: Sequence[Picture], path: StrPath) -> None:
    by_name = {picture.name: picture for picture in pictures}
    write_page(
        "scorecard/page.html.j2", path, sheets=sheets, pictures=by_name, rules=RULES, least_seeds=LEAST_SEEDS
    )
