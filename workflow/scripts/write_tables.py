from pathlib import Path
from typing import TYPE_CHECKING

from hopcast.base.logs import logged
from hopcast.report.study_results import StudyResults
from hopcast.report.tables.study_tables import study_table

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    results = StudyResults.read(snakemake.params.study, snakemake.params.searches, dict(snakemake.input))
    for path in map(Path, snakemake.output):
        if path.suffix == ".tex":
            study_table(path.stem, results).write(path.parent)
