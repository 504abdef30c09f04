from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import TypeAdapter

from hopcast.config.parts import DownloadedPart, LocalPart
from hopcast.data.bnnet import import_shard
from hopcast.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    part: DownloadedPart | LocalPart = TypeAdapter(DownloadedPart | LocalPart).validate_python(
        snakemake.params.part
    )
    import_shard(part, snakemake.input[0], int(snakemake.wildcards.shard), Path(snakemake.output[0]).parent)
