from typing import TYPE_CHECKING

from hopcast.config.figures import WideFigure
from hopcast.figures.coverage import plot_coverage
from hopcast.logs import logged
from hopcast.tables import read_csv

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    tables, (experiment, model) = [read_csv(path) for path in snakemake.input], snakemake.params.names
    plot_coverage(tables, experiment, model, WideFigure(**snakemake.params.settings), snakemake.output)
