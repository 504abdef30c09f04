"""The files that the collecting targets stand for: `all`, and one for each stage."""

from hopcast.pipeline import data_plan, model_plan, paths, scorecard_plan
from hopcast.pipeline.planned_job import Job


def _whole_studies(job: Job) -> list[Job]:
    """All but the studies of which only what the scorecard reads is made."""
    partial = job.config.scorecard.studies if job.config.scorecard else []
    return [study for study in job.each_study() if study.study.name not in partial]


def everything(job: Job) -> list[str]:
    files = [scorecard_plan.PAGE] if job.config.scorecard else []
    for study in _whole_studies(job):
        files += [study.path(paths.REPORT), study.path(paths.PROVENANCE)]
        files += study.paths(paths.EXPORTED, export=study.study.exported)
    return files


def data(job: Job) -> list[str]:
    return [path for study in job.each_study() for path in data_plan.data_files(study)]


def _shards_with_flow_tables(job: Job) -> list[Job]:
    """The shards whose usual features come from tables of simulations and bounds."""
    studies = [study for study in job.each_study() if study.dataset.usual_detail == "flows"]
    return [shard for study in studies for shard in study.each_shard()]


def simulations(job: Job) -> list[str]:
    return [
        path
        for shard in _shards_with_flow_tables(job)
        for path in shard.paths(paths.SIMULATED["statistics"], simulation=shard.study.simulations)
    ]


def bounds(job: Job) -> list[str]:
    shards = _shards_with_flow_tables(job)
    return [shard.path(paths.BOUNDS) for shard in shards if not shard.dataset.has_transfers]


def features(job: Job) -> list[str]:
    experiments = [experiment for study in job.each_study() for experiment in study.each_experiment()]
    models = [model for experiment in experiments for model in experiment.each_model()]
    return list(
        dict.fromkeys(
            path for each in models for path in model_plan.features(each, each.experiment.split.parts)
        )
    )


def metrics(job: Job) -> list[str]:
    files = [scorecard_plan.TABLE] if job.config.scorecard else []
    return files + [study.path(paths.METRICS) for study in _whole_studies(job)]
