"""The plan of the check that a model from elsewhere has not learnt from an experiment's test networks."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hopcast.pipeline import model_plan, paths
from hopcast.pipeline.planned_job import Job


@dataclass(frozen=True)
class Training:
    """A model that the config trains, so that its split tells beforehand what it will learn from."""

    job: Job
    is_on_all_networks: bool


def _export_at(job: Job, file: Path) -> Training | None:
    for study in job.each_study():
        for name in study.study.exported:
            if Path(study.path(paths.EXPORTED, export=name)) == file:
                exported = model_plan.exported_model(study.at(export=name))
                return Training(exported, exported.model.is_ensemble)
    return None


def _lent(job: Job) -> Training:
    return Training(job, model_plan.lent_fold(job) == "all")


def _earlier(job: Job) -> Training | Path | None:
    """The model that the job's is scored as, or starts from."""
    if job.experiment.source:
        return _lent(job.at_source(job.experiment.source))
    if job.model.start_model:
        return _lent(job.at_source(job.model.start_model))
    file = model_plan.start_file(job)
    return file and (_export_at(job, file) or file)


def origins(job: Job) -> Iterator[Training | Path]:
    """Yield that model, the one that it started from, and so on. A file lists all that lay before it."""
    met = []
    while earlier := _earlier(job):
        yield earlier
        if isinstance(earlier, Path) or earlier.job.path(paths.MODEL) in met:
            return
        job = earlier.job
        met.append(job.path(paths.MODEL))


def checked(job: Job) -> list[str]:
    """The check that the model's jobs wait for, if it comes from elsewhere."""
    source = job.experiment.source
    if source and not source.study and job.at_source(source).experiment.split == job.experiment.split:
        return []
    needs_check = job.model.has_model_file and _earlier(job)
    return [job.path(paths.LEAK_CHECK, model=job.model.name)] if needs_check else []


def origin_files(job: Job) -> list[str]:
    """For each origin, its split or its model file."""
    return [str(each) if isinstance(each, Path) else each.job.path(paths.SPLIT) for each in origins(job)]


def origin_settings(job: Job) -> list[dict[str, Any]]:
    """For each of those files, the keys of a `hopcast.training.origins.Origin`."""
    return [
        {"name": each.name, "plugin": model_plan.plugin_file(job)}
        if isinstance(each, Path)
        else {
            "name": f"{each.job.study.name}/{each.job.experiment.name}/{each.job.model.name}",
            "roles": ["train", "test"] if each.is_on_all_networks else ["train"],
        }
        for each in origins(job)
    ]
