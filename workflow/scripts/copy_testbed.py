import shutil
from typing import TYPE_CHECKING

from hopcast.files import atomic
from hopcast.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    for stored, path in zip(snakemake.input, snakemake.output, strict=True):
        with atomic(path) as partial:
            shutil.copyfile(stored, partial)
