from typing import TYPE_CHECKING

from hopcast.learning.predictions import gather_predictions
from hopcast.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    gather_predictions(snakemake.input, snakemake.output[0])
