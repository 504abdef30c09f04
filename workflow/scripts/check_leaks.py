from pathlib import Path
from typing import TYPE_CHECKING

from hopcast.base.logs import logged
from hopcast.training.origins import Origin, check_origins

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    files = snakemake.input
    origins = [
        Origin(file, **keys) for file, keys in zip(files.origins, snakemake.params.origins, strict=True)
    ]
    Path(snakemake.output[0]).write_text(check_origins(origins, files.split), encoding="utf-8")
