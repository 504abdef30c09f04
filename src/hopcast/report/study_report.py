"""A study's report: one page, made of the sections that apply. Its templates lie beside this file."""

import base64
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from hopcast.base.files import StrPath
from hopcast.config import mhnet_paper
from hopcast.report.netcalc.claims import LEAST_SEEDS
from hopcast.report.opening import opening
from hopcast.report.page import write_page
from hopcast.report.study_results import StudyResults
from hopcast.report.tables.study_tables import kind_of, study_table


@dataclass(frozen=True)
class Picture:
    png: StrPath
    heading: str
    caption: str
    width_in: float

    @property
    def name(self) -> str:
        return Path(self.png).stem

    @property
    def base64(self) -> str:
        return base64.b64encode(Path(self.png).read_bytes()).decode()


def write_report(
    results: StudyResults, table_keys: Sequence[str], pictures: Sequence[Picture], path: StrPath
) -> None:
    study = results.study
    tables = defaultdict(list)
    for key in table_keys:
        table = study_table(key, results)
        # The caption of an experiment's scores says why there are none.
        if table.rows or kind_of(key) == "scores":
            tables[kind_of(key)].append(table)
    write_page(
        "study_report.html.j2",
        path,
        study=study,
        results=results,
        is_generated=all(map(study.dataset.is_generated, study.dataset.shards())),
        experiments=list(results.experiments.values()),
        tables=tables,
        pictures=pictures,
        least_seeds=LEAST_SEEDS,
        paper_networks_seen=mhnet_paper.NETWORKS_SEEN,
        size_differences=mhnet_paper.size_differences,
        opening=opening(study, results.files["metrics"]),
    )
