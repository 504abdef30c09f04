"""The plan of the scorecard: the files of each model that plays a part in a paper."""

from collections.abc import Callable
from typing import Any

from hopcast.base.errors import HopcastError
from hopcast.config.scorecard import FOLDER, ROLES, Scorecard
from hopcast.pipeline import data_plan, figure_plan, model_plan, paths
from hopcast.pipeline.paper_setups import departures
from hopcast.pipeline.planned_job import Job

SHEETS = f"results/{FOLDER}/scorecard.json"
TABLE = f"results/{FOLDER}/scorecard.csv"
PAGE = f"results/{FOLDER}/scorecard.html"
PAPER_TABLES = [
    f"results/{FOLDER}/tables/{paper}.{ending}"
    for paper in ("sim2hw", "network-calculus", "mhnet")
    for ending in ("tex", "csv")
]


def _file(pattern: str) -> Callable[[Job], list[str]]:
    return lambda run: [run.path(pattern)]


_TABLES: dict[str, Callable[[Job], list[str]]] = {
    "predictions": _file(paths.MODEL_PREDICTIONS),
    "baseline": lambda run: [run.path(paths.MODEL_PREDICTIONS, model=run.dataset.baselines[0])],
    "features": model_plan.held_out_features,
    "split": _file(paths.SPLIT),
    "dataset": _file(paths.DATASET_METRICS),
    "correlations": _file(paths.CORRELATIONS),
    "importance": _file(paths.IMPORTANCE),
    "attribution": _file(paths.ATTRIBUTION),
    "interpretation": _file(paths.INTERPRETATION),
    "bounds": lambda run: [each.path(paths.BOUNDS) for each in run.each_shard(model_plan.tested_parts(run))],
    "held_out_bounds": _file(data_plan.HELD_OUT_BOUNDS),
    **{name: _file(paths.mhnet_table(name)) for name in ("flops", "parameters", "activations", "costs")},
}


def _scorecard(job: Job) -> Scorecard:
    if not job.config.scorecard:
        raise HopcastError("this config has no scorecard: give --configfile config/papers.yaml")
    return job.config.scorecard


def _runs(job: Job) -> dict[str, Job]:
    """Return the job of each role's model."""
    runs = {}
    for role, path in _scorecard(job).runs_in(job.config.studies).items():
        study, experiment, model = path.split("/")
        runs[role] = job.at(study=study, experiment=experiment, model=model)
    return runs


def runs(job: Job) -> dict[str, dict[str, Any]]:
    """Return the arguments of each role's `Run`."""
    return {
        role: {
            "name": run.path("{study}/{experiment}/{model}"),
            "files": {name: _TABLES[name](run) for name in ROLES[role].tables},
            "departures": departures(run.dataset, run.experiment, run.model),
        }
        for role, run in _runs(job).items()
    }


def result_files(job: Job) -> list[str]:
    files = [path for run in runs(job).values() for paths in run["files"].values() for path in paths]
    return list(dict.fromkeys(files))


def config_files(job: Job) -> dict[str, str]:
    """Return the config file that each long run needs."""
    return {role: file for file, runs in _scorecard(job).long_runs.items() for role in runs}


def _figures(job: Job) -> dict[str, Job]:
    """Return the job of each figure that the page shows."""
    figures: dict[str, Job] = {}
    for role, run in _runs(job).items():
        study = job.at(study=run.study.name)
        figures |= {name: study for name in ROLES[role].figures if figure_plan.applies(name, study)}
    return figures


def figure_files(job: Job) -> list[str]:
    return [study.path(paths.figure_file(name, "png")) for name, study in _figures(job).items()]


def pictures(job: Job) -> list[dict[str, Any]]:
    """Return the heading, the caption and the width of each of `figure_files`."""
    return [figure_plan.picture(name, study) for name, study in _figures(job).items()]
