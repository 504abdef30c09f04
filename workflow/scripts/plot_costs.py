from typing import TYPE_CHECKING

from hopcast.config.figures import FigureSettings
from hopcast.figures.costs import plot_costs
from hopcast.logs import logged
from hopcast.tables import read_csv

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    tables = [read_csv(path) for path in snakemake.input]
    plot_costs(snakemake.params.name, tables, FigureSettings(**snakemake.params.settings), snakemake.output)
