"""The plan of a search: rounds of trials, each round proposed from the earlier ones."""

from typing import Any

from hopcast.base.errors import HopcastError
from hopcast.config.search import Search
from hopcast.pipeline import paths
from hopcast.pipeline.planned_job import Job, plain


def _search(job: Job) -> Search:
    if not job.model.tuning:
        raise HopcastError(f"model {job.model.name} has no search")
    return job.model.tuning


def round_settings(job: Job) -> dict[str, Any]:
    """What the tuner is told. That leaves out the number of trials, so raising it keeps finished rounds."""
    search = _search(job)
    return {
        "space": {key: values.for_nni for key, values in search.space.items()},
        "seed": search.seed,
        "startup_trials": search.startup_trials,
        "rounds": [list(search.trials_of(number)) for number in range(int(job.wildcards["round"]) + 1)],
    }


def startup_trials(job: Job) -> int:
    return _search(job).startup_trials


def earlier_trials(job: Job) -> list[str]:
    return job.paths(paths.TRIAL, trial=range(_search(job).trials_of(int(job.wildcards["round"])).start))


def all_trials(job: Job) -> list[str]:
    return job.paths(paths.TRIAL, trial=range(_search(job).trials))


def round_of_trial(job: Job) -> str:
    return job.path(paths.ROUND, round=int(job.wildcards["trial"]) // _search(job).trials_per_round)


def trial_settings(job: Job) -> dict[str, Any]:
    return plain(job.model, exclude={"search"})


def trial_seed(job: Job) -> int:
    return job.seed


def _draw(job: Job, seed: int) -> str:
    """Seeds share a search, unless each of them draws its own training networks."""
    return f"{paths.DRAW}{seed}" if job.subset_size else ""


def best_trial(job: Job) -> list[str]:
    """The result of the model's search, if it has one. A training on all networks takes the first fold's."""
    if not job.model.tuning:
        return []
    fold = job.wildcards["fold"]
    return [job.path(paths.BEST_TRIAL, fold=0 if fold == "all" else fold, draw=_draw(job, job.seed))]


def each_search_job(job: Job) -> list[Job]:
    return [
        point.at(draw=draw)
        for experiment, model, fold in job.study.searches
        for point in job.at(experiment=experiment, model=model, fold=fold).each_point()
        for draw in dict.fromkeys(_draw(point, seed) for seed in point.experiment.seeds)
    ]


def each_search(job: Job, pattern: str) -> list[str]:
    return [search.path(pattern) for search in each_search_job(job)]


def searched_models(job: Job) -> list[str]:
    return [search.model.name for search in each_search_job(job)]


def _search_name(search: Job) -> str:
    name = f"{search.model.name} in {search.experiment.name}"
    if search.experiment.split.folds:
        name += f", fold {search.wildcards['fold']}"
    if search.subset_size:
        name += f", {search.subset_size} networks, seed {search.seed}"
    return name


def search_names(job: Job) -> list[str]:
    return [_search_name(search) for search in each_search_job(job)]
