from pathlib import Path
from typing import TYPE_CHECKING

from hopcast.base.logs import logged
from hopcast.report.scorecard.papers import judge_papers
from hopcast.report.scorecard.run import Run
from hopcast.report.scorecard.sheets import write_sheets
from hopcast.report.scorecard.tables import every_comparison, paper_table
from hopcast.tables.spreadsheet import write_spreadsheet

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    runs = {role: Run(**arguments) for role, arguments in snakemake.params.runs.items()}
    sheets = judge_papers(runs, snakemake.params.config_files)
    write_sheets(sheets, snakemake.output.sheets)
    write_spreadsheet(every_comparison(sheets), snakemake.output.table)
    for sheet in sheets:
        paper_table(sheet).write(Path(snakemake.output.paper_tables[0]).parent)
