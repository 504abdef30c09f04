from typing import TYPE_CHECKING

from hopcast.config.figures import WideFigure
from hopcast.figures.search import plot_search
from hopcast.logs import logged
from hopcast.tables import read_csv

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    searches = dict(zip(snakemake.params.searches, map(read_csv, snakemake.input), strict=True))
    plot_search(searches, WideFigure(**snakemake.params.settings), snakemake.output)
