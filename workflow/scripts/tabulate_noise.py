from typing import TYPE_CHECKING

from hopcast.base.logs import logged
from hopcast.evaluation.noise import noise_floor
from hopcast.measure.measurement_tables import MEASUREMENT
from hopcast.tables.latency_tables import LABELS
from hopcast.tables.table import write_csv

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    files = snakemake.input
    table = noise_floor(
        LABELS.read(files.labels),
        MEASUREMENT.read(files.repeats),
        MEASUREMENT.read(files.replays),
        snakemake.params.targets,
    )
    write_csv(table, snakemake.output[0])
