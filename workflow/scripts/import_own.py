from pathlib import Path
from typing import TYPE_CHECKING

from hopcast.config.datasets import OwnDataset
from hopcast.data.own import import_own
from hopcast.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    dataset, output = OwnDataset(**snakemake.params.dataset), snakemake.output
    import_own(dataset, Path(output[0]).parent, output.statistics, output.distribution)
