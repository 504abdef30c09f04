"""The plan of a study's figures, tables and report. Each applies if the study has its inputs."""

from collections.abc import Callable
from functools import partial
from itertools import permutations
from typing import Any

from hopcast.config.figures import FIGURES
from hopcast.pipeline import data_plan, model_plan, paths, search_plan
from hopcast.pipeline.figure_inputs import FILES, SUBJECTS, VALUES, NotInStudyError, Subject, needs
from hopcast.pipeline.planned_job import Job, plain

# Figures


def _subject(name: str, job: Job) -> Subject:
    figure = FIGURES[name]
    if target := figure.options.get("target"):
        needs(job, any(target in each.targets for each in job.study.experiments), f"the target {target}")
    return SUBJECTS[figure.subject](job)


def figure_files(name: str, job: Job) -> dict[str, list[str]]:
    subject = _subject(name, job)
    return {key: FILES[key](subject) for key in FIGURES[name].inputs if key not in VALUES}


def figure_modules(name: str, job: Job) -> list[str]:
    return [f"hopcast.report.{FIGURES[name].module}", FIGURES[name].settings.__module__]


def drawing(name: str, job: Job) -> dict[str, Any]:
    """All that `hopcast.report.drawing.draw_figure` needs but the files."""
    figure = FIGURES[name]
    subject = _subject(name, job)
    return {
        "module": f"hopcast.report.{figure.module}",
        "settings_class": f"{figure.settings.__module__.removeprefix('hopcast.')}.{figure.settings.__name__}",
        "settings": plain(getattr(job.config.figures, name)),
        "values": {key: VALUES[key](subject) for key in figure.inputs if key in VALUES}
        | dict(figure.options),
    }


def _applies(inputs: Callable[[Job], object], job: Job) -> bool:
    try:
        inputs(job)
    except NotInStudyError:
        return False
    return True


def figure_names(job: Job) -> list[str]:
    return [name for name in FIGURES if _applies(partial(figure_files, name), job)]


# Tables


def dataset_features(job: Job) -> list[str]:
    return data_plan.feature_files(job, data_plan.DESCRIBED, job.experiment.split.parts)


def correlated_features(job: Job) -> list[str]:
    featured = SUBJECTS["featured"](job).job
    name = data_plan.features_name(featured, "flows", featured.experiment.simulation_of(featured.model))
    return data_plan.feature_files(featured, name, model_plan.tested_parts(featured))


def claim_inputs(job: Job) -> dict[str, list[str]]:
    subject = SUBJECTS["bounds comparison"](job)
    compared = subject.job
    (without_bounds,) = subject.rivals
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


def report_tables(job: Job) -> list[str]:
    """The study's own tables that its report shows."""
    study = job.study
    tables = [paths.METRICS]
    if any(model.has_intervals for _, model in study.fitted_models):
        tables.append(paths.COVERAGE)
    if study.dataset.has_repeats:
        tables.append(paths.NOISE)
    if study.bounds_comparison:
        tables.append(paths.CLAIMS)
    if study.mhnets:
        names = ("balance", "r_squared", "flops", "parameters", "activations", "interpretation")
        tables += map(paths.mhnet_table, names)
    return [job.path(table) for table in tables]


# The report


def report_inputs(job: Job) -> dict[str, list[str]]:
    experiments = [experiment.name for experiment in job.study.experiments]
    # Summing up a data set reads all of it, which is too much for one whose networks are not even listed.
    summarised = experiments if job.dataset.network_names else []
    figures = figure_names(job)
    return {
        "tables": report_tables(job),
        "splits": job.paths(paths.SPLIT, experiment=experiments),
        "datasets": job.paths(paths.DATASET_METRICS, experiment=summarised),
        "searches": search_plan.each_search(job, paths.TRIALS),
        **{
            ending: [job.path(paths.figure_file(name, ending)) for name in figures]
            for ending in ("png", "pdf")
        },
    }


def report_figures(job: Job) -> list[dict[str, Any]]:
    """The heading, the caption and the width of each PNG file."""
    return [
        {
            "heading": _subject(name, job).heading,
            "caption": FIGURES[name].caption,
            "width_in": getattr(job.config.figures, name).width_in,
        }
        for name in figure_names(job)
    ]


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
