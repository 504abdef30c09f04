from typing import TYPE_CHECKING

from hopcast.base.logs import logged
from hopcast.config.models import MODEL
from hopcast.features.shards import Shards
from hopcast.pipeline.fingerprint import unedited
from hopcast.trained.model_file import TrainedModel
from hopcast.training.fold import Fold
from hopcast.training.job import TrainingJob
from hopcast.training.search.trial_run import run_trial
from hopcast.training.search.trials import read_trials, write_trials
from hopcast.training.splits import SPLIT

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]), unedited(snakemake.params.own_files):
    files = snakemake.input
    (trial,) = (each for each in read_trials([files.round]) if each.number == int(snakemake.wildcards.trial))
    settings = MODEL.validate_python(snakemake.params.settings)
    job = TrainingJob(
        settings,
        seed=snakemake.params.seed,
        start=TrainedModel.load(files.start[0], settings.plugin_file) if files.start else None,
        calibrated=TrainedModel.load(files.calibrated[0]) if files.calibrated else None,
        **snakemake.params.options,
    )
    number = int(snakemake.wildcards.fold)
    fold = Fold(
        Shards.at(files.features), SPLIT.read(files.split), number, snakemake.params.subset_size, job.seed
    )
    write_trials([run_trial(trial, fold, job.on(fold))], snakemake.output[0])
