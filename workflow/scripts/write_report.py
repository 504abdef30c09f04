from typing import TYPE_CHECKING

from hopcast.base.logs import logged
from hopcast.report.study_report import Picture, write_report
from hopcast.report.study_results import StudyResults

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    params = snakemake.params
    results = StudyResults.read(params.study, params.searches, dict(snakemake.input))
    pictures = [Picture(png, **text) for png, text in zip(snakemake.input.png, params.figures, strict=True)]
    write_report(results, params.tables, pictures, snakemake.output[0])
