from pathlib import Path
from typing import TYPE_CHECKING

from hopcast.base.logs import logged
from hopcast.config.study import Study
from hopcast.report.study_report import Picture, StudyResults, write_report
from hopcast.tables.table import read_csv
from hopcast.training.search.trials import read_trials
from hopcast.training.splits import SPLIT

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    files = snakemake.input
    searches = zip(snakemake.params.searches, files.searches, strict=True)
    results = StudyResults(
        study=Study(**snakemake.params.study),
        tables={Path(path).stem: read_csv(path) for path in files.tables},
        splits={Path(path).parent.name: SPLIT.read(path) for path in files.splits},
        datasets={Path(path).parent.name: read_csv(path) for path in files.datasets},
        searches={name: read_trials([path]) for name, path in searches},
        pictures=[
            Picture(png, **text) for png, text in zip(files.png, snakemake.params.figures, strict=True)
        ],
    )
    write_report(results, snakemake.output[0])
