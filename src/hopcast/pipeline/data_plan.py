"""The plan of a study's data: its shards, their simulations and bounds, and the features made of them."""

import math
from collections.abc import Iterable
from typing import Any, cast

from hopcast.config.kinds.shared import MAIN_SIMULATION
from hopcast.config.recipe import Detail, Recipe
from hopcast.config.simulate import BuiltinSimulation, Simulation
from hopcast.pipeline import paths
from hopcast.pipeline.fingerprint import data_hash
from hopcast.pipeline.planned_job import Job, plain

# The name of the features that hold no simulation.
DESCRIBED = "none"
HELD_OUT_BOUNDS = paths.MODEL + "/bounds.parquet"


def shard_files(job: Job) -> dict[str, str]:
    """By table, the files of the job's shard."""
    origin = "generated" if job.dataset.is_generated(job.shard) else "imported"
    return {
        name: job.path(pattern, origin=origin)
        for name, pattern in paths.shard_files(type(job.dataset)).items()
    }


def network_tables(job: Job) -> list[str]:
    files = shard_files(job)
    return [files[name] for name in paths.NETWORK_TABLES]


def data_files(job: Job, parts: Iterable[str] | None = None) -> list[str]:
    """The networks and labels of some parts of the study, or of all."""
    shards = job.each_shard(parts)
    return [path for shard in shards for path in (*network_tables(shard), shard_files(shard)["labels"])]


def shard_sources(job: Job) -> list[str]:
    return job.dataset.inputs(job.shard, job.path(paths.STUDY))


def shard_settings(job: Job) -> dict[str, Any]:
    return {"dataset": plain(job.dataset.only(job.shard)), "part": job.shard.part, "number": job.shard.number}


def shard_minutes(job: Job) -> int:
    return job.dataset.minutes(job.shard)


def own_data_hash(job: Job) -> str:
    return data_hash(*job.dataset.own_files(job.shard))


def dataset_modules(job: Job) -> list[str]:
    return [type(job.dataset).__module__, *job.dataset.late_modules(job.shard)]


def _job_count(job: Job, networks_per_job: int) -> int:
    """Into how many jobs a shard's networks are divided. Networks that are not known beforehand take one."""
    names = job.dataset.network_names
    return math.ceil(len(names) / networks_per_job) if names else 1


# Simulations


def simulation(job: Job) -> Simulation:
    return job.study.simulations[job.wildcards["simulation"]]


def simulation_settings(job: Job) -> dict[str, Any]:
    return plain(simulation(job))


def simulation_jobs(job: Job) -> int:
    settings = simulation(job)
    assert isinstance(settings, BuiltinSimulation)
    return _job_count(job, settings.networks_per_job)


def simulation_parts(job: Job) -> dict[str, list[str]]:
    """By table, what the configured engine writes."""
    engine = simulation(job).engine
    if engine == "builtin":
        return {
            name: job.paths(each, job=range(simulation_jobs(job))) for name, each in paths.BUILTIN_RUN.items()
        }
    tables = {"published": paths.PUBLISHED_RUN, "omnet": paths.OMNET_TABLES}[engine]
    return {name: [job.path(pattern)] for name, pattern in tables.items()}


# Bounds


def bound_settings(job: Job) -> dict[str, Any]:
    return plain(job.study.bound)


def bound_jobs(job: Job) -> int:
    return _job_count(job, job.study.bound.networks_per_job)


def bound_parts(job: Job) -> list[str]:
    return job.paths(paths.BOUNDS_PART, job=range(bound_jobs(job)))


# Features


def features_name(job: Job, detail: Detail | None, simulation_name: str = MAIN_SIMULATION) -> str:
    """The folder below features/. It has the simulation's plain name for the data set's usual detail."""
    if detail == "description":
        return DESCRIBED
    return simulation_name if detail in (None, job.dataset.usual_detail) else f"{simulation_name}+{detail}"


def recipe(job: Job) -> Recipe:
    """The recipe that the name of a job's features stands for."""
    name, _, typed = job.wildcards["features"].partition("+")
    if name == DESCRIBED and name not in job.study.simulations:
        return job.study.recipe("description", name)
    return job.study.recipe(cast(Detail, typed) or None, name)


def recipe_settings(job: Job) -> dict[str, Any]:
    return plain(recipe(job))


def recipe_modules(job: Job) -> list[str]:
    if job.dataset.has_transfers:
        return ["hopcast.features.transfers"]
    modules = {"flows": ["hopcast.features.flow_simulation"], "queues": ["hopcast.features.queue_simulation"]}
    return modules.get(recipe(job).detail, [])


def feature_inputs(job: Job) -> dict[str, list[str]]:
    """The tables that features are built from. The waits of queues are simulated in the job itself."""
    inputs = {
        "networks": network_tables(job),
        "labels": [shard_files(job)["labels"]],
        "statistics": [],
        "bounds": [],
    }
    if recipe(job).detail == "flows":
        name = job.wildcards["features"].partition("+")[0]
        inputs["statistics"] = [job.path(paths.SIMULATED["statistics"], simulation=name)]
        inputs["bounds"] = [] if job.dataset.has_transfers else [job.path(paths.BOUNDS)]
    return inputs


def feature_files(job: Job, name: str, parts: Iterable[str]) -> list[str]:
    return [
        shard.path(pattern, features=name) for shard in job.each_shard(parts) for pattern in paths.FEATURES
    ]
