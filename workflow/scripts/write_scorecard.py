from typing import TYPE_CHECKING

from hopcast.base.logs import logged
from hopcast.report.scorecard.page import write_scorecard
from hopcast.report.scorecard.sheets import read_sheets
from hopcast.report.study_report import Picture

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    figures = zip(snakemake.input.figures, snakemake.params.pictures, strict=True)
    pictures = [Picture(png, **text) for png, text in figures]
    write_scorecard(read_sheets(snakemake.input.sheets), pictures, snakemake.output[0])
