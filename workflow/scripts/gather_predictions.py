from typing import TYPE_CHECKING

from hopcast.base.logs import logged
from hopcast.evaluation.predictions import PREDICTIONS, read_predictions

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    PREDICTIONS.write(read_predictions(snakemake.input), snakemake.output[0])
