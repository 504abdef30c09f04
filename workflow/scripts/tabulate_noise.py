from typing import TYPE_CHECKING

from hopcast.learning.noise import noise_floor
from hopcast.logs import logged
from hopcast.measure.tabulate import MEASUREMENT
from hopcast.tables import write_csv

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    labels, repeats, replays = map(MEASUREMENT.read, snakemake.input)
    write_csv(noise_floor(labels, repeats, replays, snakemake.params.targets), snakemake.output[0])
