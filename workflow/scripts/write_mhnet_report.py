from pathlib import Path
from typing import TYPE_CHECKING

from hopcast.config.study import Study
from hopcast.figures.mhnet_report import write_mhnet_report
from hopcast.learning.splits import SPLIT
from hopcast.learning.trials import read_trials
from hopcast.logs import logged
from hopcast.tables import read_csv

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    write_mhnet_report(
        Study(**snakemake.params.study),
        read_csv(snakemake.input.metrics),
        [SPLIT.read(path) for path in snakemake.input.splits],
        {Path(path).stem: read_csv(path) for path in snakemake.input.tables},
        {
            name: read_trials([path])
            for name, path in zip(snakemake.params.searches, snakemake.input.searches, strict=True)
        },
        list(zip(snakemake.input.png, snakemake.params.captions, strict=True)),
        snakemake.output[0],
    )
