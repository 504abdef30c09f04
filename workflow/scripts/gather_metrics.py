from typing import TYPE_CHECKING

from hopcast.base.logs import logged
from hopcast.evaluation.evaluate import gathered
from hopcast.tables.table import write_csv

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    write_csv(gathered(snakemake.input), snakemake.output[0])
