from typing import TYPE_CHECKING

from hopcast.base.logs import logged
from hopcast.report.scorecard.page import write_scorecard
from hopcast.report.scorecard.sheets import read_sheets

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    sheets = read_sheets(snakemake.input.sheets)
    write_scorecard(sheets, snakemake.input.figures, snakemake.params.captions, snakemake.output[0])
