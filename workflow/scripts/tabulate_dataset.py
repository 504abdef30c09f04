from typing import TYPE_CHECKING

from hopcast.base.logs import logged
from hopcast.features.shards import Shards
from hopcast.report.general.dataset_summary import dataset_metrics
from hopcast.tables.table import write_csv
from hopcast.training.splits import SPLIT

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    split = SPLIT.read(snakemake.input.split)
    used = Shards.at(snakemake.input.features).select(split.loc[split["role"] != "left-out", "network"])
    write_csv(dataset_metrics(used.joined()), snakemake.output[0])
