from typing import TYPE_CHECKING

from hopcast.data.sim2hw import read_published
from hopcast.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    read_published(snakemake.params.downloads, snakemake.params.origin).write(*snakemake.output)
