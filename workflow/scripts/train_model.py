from typing import TYPE_CHECKING

from hopcast.config.models import MODEL
from hopcast.features.tables import Features
from hopcast.learning.runs import fit
from hopcast.learning.splits import SPLIT
from hopcast.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    fit(
        Features.read(snakemake.input.features),
        SPLIT.read(snakemake.input.split),
        int(snakemake.wildcards.fold),
        MODEL.validate_python(snakemake.params.settings),
        snakemake.params.targets,
        int(snakemake.wildcards.seed),
    ).save(snakemake.output[0])
