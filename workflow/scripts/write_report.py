from pathlib import Path
from typing import TYPE_CHECKING

from hopcast.config.study import Study
from hopcast.figures.report import write_report
from hopcast.learning.splits import SPLIT
from hopcast.learning.trials import read_trials
from hopcast.logs import logged
from hopcast.tables import read_csv

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    write_report(
        Study(**snakemake.params.study),
        read_csv(snakemake.input.metrics),
        [SPLIT.read(path) for path in snakemake.input.splits],
        {Path(path).parent.name: read_csv(path) for path in snakemake.input.datasets},
        read_csv(snakemake.input.coverage),
        read_csv(snakemake.input.noise[0]) if snakemake.input.noise else None,
        read_csv(snakemake.input.claims[0]) if snakemake.input.claims else None,
        {
            name: read_trials([path])
            for name, path in zip(snakemake.params.searches, snakemake.input.searches, strict=True)
        },
        list(zip(snakemake.input.png, snakemake.params.captions, strict=True)),
        snakemake.output[0],
    )
