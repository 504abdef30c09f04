"""Judging the three papers."""

from collections.abc import Mapping

from hopcast.report.scorecard.claim import judged
from hopcast.report.scorecard.mhnet_claims import MHNET
from hopcast.report.scorecard.netcalc_claims import NETWORK_CALCULUS
from hopcast.report.scorecard.run import Run
from hopcast.report.scorecard.sheets import Sheet
from hopcast.report.scorecard.sim2hw_claims import SIM2HW

PAPERS = (SIM2HW, NETWORK_CALCULUS, MHNET)


def judge_papers(runs: Mapping[str, Run], config_files: Mapping[str, str]) -> list[Sheet]:
    """`runs` are by role. `config_files` says where the runs of other roles are to be had."""
    return [
        Sheet(
            paper.key,
            paper.title,
            paper.citation,
            [judged(each, runs, config_files) for each in paper.claims],
        )
        for paper in PAPERS
    ]
