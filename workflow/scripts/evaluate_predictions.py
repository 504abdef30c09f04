from typing import TYPE_CHECKING

from hopcast.learning.evaluate import evaluate
from hopcast.learning.predictions import PREDICTIONS
from hopcast.logs import logged
from hopcast.tables import write_csv

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    write_csv(evaluate(PREDICTIONS.read(snakemake.input[0]), snakemake.params.baselines), snakemake.output[0])
