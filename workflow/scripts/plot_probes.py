from typing import TYPE_CHECKING

from hopcast.config.figures import WideFigure
from hopcast.figures.probes import plot_probes
from hopcast.logs import logged
from hopcast.tables import read_csv

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    plot_probes(read_csv(snakemake.input[0]), WideFigure(**snakemake.params.settings), snakemake.output)
