from pathlib import Path
from typing import TYPE_CHECKING

from hopcast.base.logs import logged
from hopcast.config.splits import Split
from hopcast.training.splits import split_tables

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    folders = [Path(path).parent for path in snakemake.input.networks]
    parts = list(zip(snakemake.params.parts, folders, strict=True))
    split_tables(parts, Split(**snakemake.params.settings), snakemake.output[0])
