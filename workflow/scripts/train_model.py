from pathlib import Path
from typing import TYPE_CHECKING

from hopcast.base.logs import logged
from hopcast.config.models import MODEL
from hopcast.config.training import Training
from hopcast.features.shards import Shards
from hopcast.pipeline.fingerprint import unedited
from hopcast.trained.model_file import TrainedModel
from hopcast.training.checkpoint import Checkpoint
from hopcast.training.fit import fit
from hopcast.training.fold import Fold
from hopcast.training.job import TrainingJob
from hopcast.training.search.trials import read_trials, with_settings
from hopcast.training.splits import SPLIT

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]), unedited(snakemake.params.own_files):
    files = snakemake.input
    number = None if snakemake.wildcards.fold == "all" else int(snakemake.wildcards.fold)
    settings = with_settings(MODEL.validate_python(snakemake.params.settings), read_trials(files.best))
    # It is no output of the job, or Snakemake would delete it after a kill.
    progress = Path(snakemake.output[0]).with_suffix(".checkpoint")
    every_s = Training(**snakemake.config.get("training", {})).checkpoint_s
    checkpoint = Checkpoint(progress, list(snakemake.params), files, every_s)
    job = TrainingJob(
        settings,
        seed=int(snakemake.wildcards.seed),
        start=TrainedModel.load(files.start[0], settings.plugin_file) if files.start else None,
        calibrated=TrainedModel.load(files.calibrated[0]) if files.calibrated else None,
        checkpoint=checkpoint,
        **snakemake.params.options,
    )
    fold = Fold(
        Shards.at(files.features), SPLIT.read(files.split), number, snakemake.params.subset_size, job.seed
    )
    fit(fold, job.on(fold)).save(snakemake.output[0])
    checkpoint.remove()
