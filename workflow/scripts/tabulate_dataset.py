from typing import TYPE_CHECKING

from hopcast.features.summary import dataset_metrics
from hopcast.features.tables import Features
from hopcast.learning.splits import SPLIT
from hopcast.logs import logged
from hopcast.tables import write_csv

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    split = SPLIT.read(snakemake.input.split[0])
    used = Features.read(snakemake.input.features).select(split.loc[split["role"] != "left-out", "network"])
    write_csv(dataset_metrics(used), snakemake.output[0])
