"""The plan of a study's models: splits, trainings, predictions, scores and exports."""

from pathlib import Path
from typing import Any

from hopcast.base.errors import HopcastError
from hopcast.config.choice import module_of
from hopcast.config.models import MODEL_KINDS
from hopcast.config.sweep import value_text
from hopcast.pipeline import data_plan, paths
from hopcast.pipeline.fingerprint import data_hash
from hopcast.pipeline.planned_job import Job, plain
from hopcast.trained.shipped_models import model_path


def split_settings(job: Job) -> dict[str, Any]:
    return plain(job.experiment.split)


def split_inputs(job: Job) -> dict[str, list[str]]:
    shards = [data_plan.shard_files(shard) for shard in job.each_shard(job.experiment.split.parts)]
    return {name: [files[name] for files in shards] for name in (*paths.NETWORK_TABLES, "left_out")}


def split_parts(job: Job) -> list[str]:
    """The part of each of those shards."""
    return [shard.shard.part for shard in job.each_shard(job.experiment.split.parts)]


def _features_name(job: Job) -> str:
    return data_plan.features_name(job, job.model.detail, job.experiment.simulation_of(job.model))


def features(job: Job, parts: list[str]) -> list[str]:
    """The model's features of some parts."""
    return data_plan.feature_files(job, _features_name(job), parts)


def training_features(job: Job) -> list[str]:
    """Of a data set with parts, the list of a shard's checksums stands for its tables: see common.smk.

    Snakemake plans each input of each training anew, and such a data set has hundreds of shards.
    """
    split = job.experiment.split
    parts = split.parts if job.wildcards.get("fold") == "all" else split.train_parts
    if not job.dataset.has_parts:
        return features(job, parts)
    name = _features_name(job)
    return [shard.path(paths.FEATURE_CHECKSUMS, features=name) for shard in job.each_shard(parts)]


def tested_parts(job: Job) -> list[str]:
    return job.experiment.split.test_parts or job.experiment.split.train_parts


def held_out_features(job: Job) -> list[str]:
    return features(job, tested_parts(job))


def model_modules(job: Job) -> list[str]:
    """The code of the model and of its settings, which a job finds by the kind."""
    modules = [module_of(f"models.{MODEL_KINDS[job.model.kind].model}"), type(job.model).__module__]
    if job.model.fits_equipment or job.experiment.equipment_of(job.model):
        modules.append("hopcast.features.equipped_simulation")
    return modules


def model_settings(job: Job) -> dict[str, Any]:
    return plain(job.model)


def targets(job: Job) -> list[str]:
    return list(job.experiment.targets)


def start_model(job: Job) -> list[str]:
    """The model file that it is fine-tuned from, if any."""
    if job.model.start_model:
        start = job.at_source(job.model.start_model).each_point()[-1]
        return [start.path(paths.MODEL_FILE, fold=lent_fold(start), seed=start.experiment.seeds[0])]
    file = start_file(job)
    return [str(file)] if file else []


def lent_fold(job: Job) -> str:
    """The fold whose model other studies get. Of a cross-validation, that is one trained on all networks."""
    return "all" if job.experiment.split.folds else "0"


def start_file(job: Job) -> Path | None:
    """The file that `start_from` names. One below results/ is spelt as the rule that makes it spells it."""
    if not job.model.start_file:
        return None
    path = model_path(job.model.start_file)
    results = Path(paths.RESULTS).resolve()
    if path.resolve().is_relative_to(results):
        return paths.RESULTS / path.resolve().relative_to(results)
    return path


def subset_size(job: Job) -> int | None:
    return job.subset_size


def fitted_beside(job: Job, baseline: str) -> str:
    """The file of a baseline that is fitted on the same networks as the job's model."""
    return job.of_model(baseline, job.subset_size).path(paths.MODEL_FILE, seed=job.draw_seed)


def equipment_model(job: Job) -> list[str]:
    """The file of the same fold whose equipment gives the model its simulation, if any."""
    calibrated = job.experiment.equipment_of(job.model)
    return [fitted_beside(job, calibrated.name)] if calibrated else []


def fitted_to_all(job: Job) -> str:
    if not job.model.fits_equipment:
        raise HopcastError(f"model {job.model.name} fits no equipment")
    return job.path(paths.MODEL_FILE, fold="all", seed=job.experiment.seeds[0])


def own_file_hashes(job: Job) -> dict[str, str]:
    """The hash of each file behind the model that the workflow does not make itself."""
    start = start_file(job)
    starts = [start] if start and not start.is_relative_to(paths.RESULTS) else []
    return {str(path): data_hash(path) for path in [*job.model.own_files, *starts]}


def plugin_file(job: Job) -> str | None:
    plugin: Path | None = job.model.plugin_file
    return str(plugin) if plugin else None


def device(job: Job) -> str:
    return job.config.training.device if job.model.is_trained else "cpu"


def training_options(job: Job) -> dict[str, Any]:
    """The keys of a `TrainingJob` that the config gives, but for the settings and the seed."""
    return {"targets": targets(job), "measured_only": job.dataset.has_partial_labels, "device": device(job)}


def _scored(job: Job) -> Job:
    """The job that fits the models that this one scores. A plain name stands for a curve's last point."""
    point = job if job.subset_size else job.each_point()[-1]
    return point.at_source(job.experiment.source) if job.experiment.source else point


def _runs(job: Job) -> list[tuple[int, int]]:
    """The fold and the seed of each of the model's files."""
    if not job.model.has_model_file:
        return []
    seeds = job.experiment.seeds_of(job.model.name, _scored(job).subset_size)
    return [(fold, seed) for seed in seeds for fold in range(job.experiment.split.fold_count)]


def model_files(job: Job) -> list[str]:
    training = _scored(job)
    return [
        training.path(
            paths.MODEL_FILE, fold=lent_fold(training) if job.experiment.is_transfer else fold, seed=seed
        )
        for fold, seed in _runs(job)
    ]


def folds(job: Job) -> list[int]:
    """The fold of each of `model_files`."""
    return [fold for fold, _ in _runs(job)]


def curve_point(job: Job) -> int | str | None:
    """The entry of `training_networks` that the job scores, if the experiment is a learning curve."""
    sizes = job.experiment.training_networks
    return job.subset_size or (sizes[-1] if sizes else None)


def training_split(job: Job) -> str:
    return _scored(job).path(paths.SPLIT)


def probes(job: Job) -> int:
    return job.experiment.probes


def experiment_predictions(job: Job) -> list[str]:
    points = [point for model in job.each_model() for point in (*model.each_point()[:-1], model)]
    return [point.path(paths.MODEL_PREDICTIONS) for point in points]


def sweeps(job: Job) -> dict[str, dict[str, str]]:
    """By model of a sweep, its columns of the metrics."""
    return {
        model.name: {"sweep": model.base_name}
        | {key: value_text(value) for key, value in model.swept.items()}
        for model in job.experiment.models
        if model.sweep
    }


def baselines(job: Job) -> list[str]:
    return job.experiment.baselines


def study_predictions(job: Job) -> list[str]:
    return [path for experiment in job.each_experiment() for path in experiment_predictions(experiment)]


def study_metrics(job: Job) -> list[str]:
    return [experiment.path(paths.EXPERIMENT_METRICS) for experiment in job.each_experiment()]


def importance_settings(job: Job) -> dict[str, Any]:
    return plain(job.study.importance)


def interpretation_settings(job: Job) -> dict[str, Any]:
    return plain(job.study.interpretation)


def probe_counts(job: Job) -> list[int]:
    return job.study.probe_counts


def exported_model(job: Job) -> Job:
    export = job.study.exported[job.wildcards["export"]]
    return job.at(experiment=export.experiment, model=export.model)


def export_settings(job: Job) -> dict[str, Any]:
    return plain(job.study.exported[job.wildcards["export"]])


def exported_plugin(job: Job) -> str | None:
    return plugin_file(exported_model(job))


def exported_modules(job: Job) -> list[str]:
    return model_modules(exported_model(job))


def export_inputs(export: Job) -> dict[str, list[str]]:
    """The inputs of an export. An ensemble is trained again on all networks, and any other model is not."""
    job = exported_model(export)
    experiment = job.experiment
    parts = experiment.split.parts if job.model.is_ensemble else list(experiment.split.train_parts)
    if job.model.start_model and not job.model.start_model.study:
        parts += job.study.experiment(job.model.start_model.experiment).split.train_parts
    scored = [each.name for each in job.study.experiments if experiment.name in (each.name, each.trained_in)]
    fitted = job.at(fold="all") if job.model.is_ensemble else job.each_point()[-1].at(fold=0)
    return {
        "model": [fitted.path(paths.MODEL_FILE, seed=experiment.seeds[0])],
        "features": features(job, parts),
        "predictions": job.paths(paths.MODEL_PREDICTIONS, experiment=scored),
        "metrics": job.paths(paths.EXPERIMENT_METRICS, experiment=scored),
    }
