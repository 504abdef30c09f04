from typing import TYPE_CHECKING

from hopcast.features.summary import correlations
from hopcast.features.tables import Features
from hopcast.logs import logged
from hopcast.tables import write_csv

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    write_csv(correlations(Features.read(snakemake.input)), snakemake.output[0])
