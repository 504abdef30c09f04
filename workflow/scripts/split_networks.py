from pathlib import Path
from typing import TYPE_CHECKING

from hopcast.config.splits import Split
from hopcast.learning.splits import split_tables
from hopcast.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    folders = [Path(path).parent for path in snakemake.input.networks]
    parts = list(zip(snakemake.params.parts, folders, strict=True))
    split_tables(parts, Split(**snakemake.params.settings), snakemake.output[0])
