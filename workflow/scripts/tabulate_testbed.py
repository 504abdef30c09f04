from pathlib import Path
from typing import TYPE_CHECKING

from hopcast.config.datasets import Measuring
from hopcast.logs import logged
from hopcast.measure.dataset import tabulate_testbed

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    tables, labels = Path(snakemake.output[0]).parent, Path(snakemake.output[-1]).parent
    tabulate_testbed(Measuring(**snakemake.params.settings), snakemake.input, tables, labels)
