from pathlib import Path
from typing import TYPE_CHECKING

from hopcast.config.parts import GeneratedPart
from hopcast.logs import logged
from hopcast.simulate.generated_shard import generate_shard

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    part, wildcards = GeneratedPart(**snakemake.params.part), snakemake.wildcards
    generate_shard(part, wildcards.part, int(wildcards.shard), Path(snakemake.output[0]).parent)
