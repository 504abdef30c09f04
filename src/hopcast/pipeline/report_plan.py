"""The plan of a study's tables and report. Each table applies if the study has its inputs."""

from itertools import permutations
from typing import Any

from hopcast.config.experiment import Experiment
from hopcast.pipeline import data_plan, figure_plan, model_plan, paths, search_plan
from hopcast.pipeline.figure_subjects import SUBJECTS, needs
from hopcast.pipeline.planned_job import Job, plain
from hopcast.tables.statistics import DURATIONS

MHNET_TABLES = ("r_squared", "flops", "parameters", "activations", "interpretation")

# The results that tables are made from


def dataset_features(job: Job) -> list[str]:
    return data_plan.feature_files(job, data_plan.DESCRIBED, job.experiment.split.parts)


def correlated_features(job: Job) -> list[str]:
    featured = SUBJECTS["featured"](job).job
    name = data_plan.features_name(featured, "flows", featured.experiment.simulation_of(featured.model))
    return data_plan.feature_files(featured, name, model_plan.tested_parts(featured))


def claim_inputs(job: Job) -> dict[str, list[str]]:
    compared = SUBJECTS["bounds comparison"](job).job
    assert job.study.bounds_comparison
    without_bounds = job.study.bounds_comparison.without_bounds
    return {
        "with_bounds": [compared.path(paths.MODEL_PREDICTIONS)],
        "without_bounds": [compared.path(paths.MODEL_PREDICTIONS, model=without_bounds)],
        "lookup": [compared.path(paths.MODEL_PREDICTIONS, model="hop-count")],
        "bounds": [shard.path(paths.BOUNDS) for shard in job.each_shard(model_plan.tested_parts(compared))],
        "held_out_bounds": [compared.path(data_plan.HELD_OUT_BOUNDS)],
    }


def noise_inputs(job: Job) -> dict[str, str]:
    needs(job, job.dataset.has_repeats, "repeated measurements")
    files = data_plan.shard_files(job)
    return {name: files[name] for name in ("labels", "repeats", "replays")}


def study_targets(job: Job) -> dict[str, list[str]]:
    return {experiment.name: list(experiment.targets) for experiment in job.study.experiments}


def mhnet_names(job: Job) -> dict[str, str]:
    return {experiment: model.name for experiment, model in job.study.mhnets.items()}


def mhnet_sizes(job: Job) -> dict[str, Any]:
    model = SUBJECTS["mhnet"](job).job.model
    return plain(model, include={"kind", "hidden_size", "readout_size", "iterations"})


def mhnet_interpretations(job: Job) -> list[str]:
    return [
        job.path(paths.INTERPRETATION, experiment=each, model=name) for each, name in mhnet_names(job).items()
    ]


def balance_pairs(job: Job) -> list[list[str]]:
    """Each experiment with two of its MHNets that differ only in Algorithm 1, the balanced one first."""
    pairs = []
    for experiment in job.study.experiments:
        mhnets = {
            model.name: plain(model, exclude={"name"}) for model in experiment.models if model.kind == "mhnet"
        }
        for first, second in permutations(mhnets, 2):
            if mhnets[first]["balance_gradients"] and mhnets[second] == mhnets[first] | {
                "balance_gradients": False
            }:
                pairs.append([experiment.name, first, second])
    return pairs


# The report


def _result_files(job: Job) -> list[str]:
    study = job.study
    files = [paths.METRICS]
    if any(model.has_intervals for _, model in study.fitted_models):
        files.append(paths.COVERAGE)
    if study.dataset.has_repeats:
        files.append(paths.NOISE)
    if study.bounds_comparison:
        files.append(paths.CLAIMS)
    if study.mhnets:
        files += map(paths.mhnet_table, ("balance", *MHNET_TABLES))
    return [job.path(file) for file in files]


def _is_summarised(job: Job) -> bool:
    """Summing up a data set reads all of it, which is too much for one whose networks are not even listed."""
    return bool(job.dataset.network_names)


def table_inputs(job: Job) -> dict[str, list[str]]:
    """The files of `hopcast.report.study_results.StudyResults`."""
    experiments = [experiment.name for experiment in job.study.experiments]
    return {
        "results": _result_files(job),
        "splits": job.paths(paths.SPLIT, experiment=experiments),
        "datasets": job.paths(paths.DATASET_METRICS, experiment=experiments if _is_summarised(job) else []),
        "searches": search_plan.each_search(job, paths.TRIALS),
    }


def searches(job: Job) -> list[tuple[str, str, str]]:
    """The name, the experiment and the model of each search."""
    named = zip(search_plan.search_names(job), search_plan.each_search_job(job), strict=True)
    return [(name, search.experiment.name, search.model.name) for name, search in named]


def _kinds_of_tables(job: Job, experiment: Experiment) -> list[str]:
    are_durations = set(experiment.targets) <= set(DURATIONS)
    has_coverage = job.path(paths.COVERAGE) in _result_files(job)
    applies = {
        "scores": True,
        "curve": len(experiment.training_networks) > 1,
        "comparisons": len(experiment.models) > 1,
        "targets": are_durations,
        "under_half": are_durations,
        "intervals": has_coverage and any(model.has_intervals for model in experiment.models),
        "dataset": _is_summarised(job),
    }
    return [kind for kind in applies if applies[kind]]


def table_keys(job: Job) -> list[str]:
    """The report's tables. One of the study is named `<kind>`, and an experiment's `<kind>-<experiment>`."""
    study = job.study
    applies = {
        "claims": bool(study.bounds_comparison),
        "balance": bool(balance_pairs(job)),
        **dict.fromkeys(MHNET_TABLES, bool(study.mhnets)),
        "searches": bool(study.searches),
        "settings": True,
    }
    keys = [f"{kind}-{each.name}" for each in study.experiments for kind in _kinds_of_tables(job, each)]
    return keys + [kind for kind in applies if applies[kind]]


def table_files(job: Job) -> list[str]:
    return [
        f"{job.path(paths.STUDY)}/tables/{key}.{end}" for key in table_keys(job) for end in ("tex", "csv")
    ]


def report_inputs(job: Job) -> dict[str, list[str]]:
    """It shows the PNG files. The others stand here so that whoever asks for the report gets them too."""
    figures = figure_plan.figure_names(job)
    beside = [job.path(each) for name in figures for each in figure_plan.files_beside_png(name, job.config)]
    return table_inputs(job) | {
        "png": [job.path(paths.figure_file(name, "png")) for name in figures],
        "for_papers": beside + table_files(job),
    }


def study_settings(job: Job) -> dict[str, Any]:
    return plain(job.study)


def provenance_files(job: Job) -> list[str]:
    """The data that the study uses, the user's files behind that, and its predictions."""
    parts = [part for experiment in job.study.experiments for part in experiment.split.parts]
    own = [path for shard in job.each_shard(parts) for path in job.dataset.own_files(shard.shard)]
    own += [path for _, model in job.study.fitted_models for path in model.own_files]
    files = [*data_plan.data_files(job, parts), *(str(path) for path in own if path.is_file())]
    return [*dict.fromkeys(files), job.path(paths.PREDICTIONS)]


def offered_features(job: Job) -> dict[str, list[str]]:
    """By experiment, the features that `api.dataset` reads: the richest that one of its models has."""
    richness = {"flows": 0, None: 1, "queues": 1, "description": 2}
    offered = {}
    for experiment in job.each_experiment():
        model = min(experiment.each_model(), key=lambda each: richness[each.model.detail])
        files = model_plan.features(model, experiment.experiment.split.parts)
        folder = job.path(paths.STUDY) + "/"
        offered[experiment.experiment.name] = list(
            dict.fromkeys(path.removeprefix(folder).rpartition("/")[0] for path in files)
        )
    return offered
