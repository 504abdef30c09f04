"""The subjects and the inputs that an entry of `hopcast.config.figures` can name."""

from collections.abc import Callable
from dataclasses import dataclass

from hopcast.base.errors import HopcastError
from hopcast.config.figures import SubjectName
from hopcast.config.mhnet_paper import size_differences
from hopcast.pipeline import data_plan, model_plan, paths, search_plan
from hopcast.pipeline.planned_job import Job


class NotInStudyError(HopcastError):
    """The study lacks something that a figure or a table needs."""


def needs(job: Job, condition: object, what: str) -> None:
    if not condition:
        raise NotInStudyError(f"this needs {what} in study {job.study.name}")


@dataclass(frozen=True)
class Subject:
    """What a figure shows."""

    job: Job
    """It names the experiment and the model, if the figure is of one."""
    heading: str
    """Of its section in the report."""
    rivals: tuple[str, ...] = ()
    """The models that a claim sets against that one."""


def _searches(job: Job) -> Subject:
    needs(job, job.study.searches, "a search")
    return Subject(job, "The search for settings")


def _ensemble(job: Job, most_tested: bool = False) -> Subject:
    ensembles = job.study.ensembles
    needs(job, ensembles, "a model of kind hopcast")
    if most_tested:
        ensembles = sorted(ensembles, key=lambda pair: -pair[0].split.fold_count)
    experiment, model = ensembles[0]
    return Subject(
        job.at(experiment=experiment.name, model=model.name), "Intervals, probes and inputs of model hopcast"
    )


def _unfeatured_ensemble(job: Job) -> Subject:
    subject = _ensemble(job)
    study = job.study
    is_featured = study.ensembles[0] == (study.featured_experiment, study.featured_model)
    needs(job, not (is_featured and study.features_latencies), "a model of kind hopcast that is not featured")
    return subject


def _featured(job: Job) -> Subject:
    needs(job, job.study.features_latencies, "a featured model of latencies")
    experiment = job.study.featured_experiment.name
    model = job.study.featured_model.name
    return Subject(job.at(experiment=experiment, model=model), f"Figures of {model} in {experiment}")


def _bounds_comparison(job: Job) -> Subject:
    comparison = job.study.bounds_comparison
    needs(job, comparison, "a bounds_comparison")
    assert comparison
    return Subject(
        job.at(experiment=comparison.experiment, model=comparison.with_bounds),
        f"Figures of {comparison.with_bounds} in {comparison.experiment}",
        (comparison.without_bounds,),
    )


def _queue_models(job: Job) -> Subject:
    needs(job, any(model.knows_queues for _, model in job.study.fitted_models), "a model of queues")
    return Subject(job, "Errors of delay, jitter and loss")


def _mhnet(job: Job) -> Subject:
    needs(job, job.study.mhnets, "a model of kind mhnet")
    experiment, model = next(iter(job.study.mhnets.items()))
    return Subject(job.at(experiment=experiment, model=model.name), "The costs of MHNet")


SUBJECTS: dict[SubjectName, Callable[[Job], Subject]] = {
    "all models": lambda job: Subject(job, ""),
    "searches": _searches,
    "ensemble beside the featured": _unfeatured_ensemble,
    "first ensemble": _ensemble,
    "most tested ensemble": lambda job: _ensemble(job, most_tested=True),
    "featured": _featured,
    "bounds comparison": _bounds_comparison,
    "queue models": _queue_models,
    "mhnet": _mhnet,
}


def _file(pattern: str) -> Callable[[Subject], list[str]]:
    return lambda subject: [subject.job.path(pattern)]


def _predictions(subject: Subject) -> list[str]:
    """Those of the model, and then of all others in its experiment."""
    job = subject.job
    models = dict.fromkeys([job.model.name, *(model.name for model in job.experiment.models)])
    return job.paths(paths.MODEL_PREDICTIONS, model=models)


def _labelled_distribution(subject: Subject) -> list[str]:
    needs(subject.job, subject.job.dataset.has_distributions, "labels with a distribution")
    return [data_plan.shard_files(subject.job)["distribution"]]


def _simulated_distribution(subject: Subject) -> list[str]:
    job = subject.job
    return [
        job.path(
            paths.SIMULATED["distribution"], simulation=job.experiment.simulation_of(job.model), shard=""
        )
    ]


def _correlations(subject: Subject) -> list[str]:
    needs(subject.job, not subject.job.dataset.has_partial_labels, "labels that have several statistics")
    return [subject.job.path(paths.CORRELATIONS)]


def _importance(subject: Subject) -> list[str]:
    needs(subject.job, subject.job.model.is_trained, "a trained model")
    return [subject.job.path(paths.IMPORTANCE)]


# A figure's `draw` gets each as a list of paths.
FILES: dict[str, Callable[[Subject], list[str]]] = {
    "predictions": _predictions,
    "features": lambda subject: model_plan.held_out_features(subject.job),
    "labelled_distribution": _labelled_distribution,
    "simulated_distribution": _simulated_distribution,
    "correlations": _correlations,
    "importance": _importance,
    "trials": lambda subject: search_plan.each_search(subject.job, paths.TRIALS_TABLE),
    "attribution": _file(paths.ATTRIBUTION),
    "probes": _file(paths.PROBES),
    "metrics": _file(paths.METRICS),
    "coverage": _file(paths.COVERAGE),
    "coverage_by_network": _file(paths.COVERAGE_BY_NETWORK),
    **{name: _file(paths.mhnet_table(name)) for name in ("flops", "activations", "costs")},
}
# And each of these as it is.
VALUES: dict[str, Callable[[Subject], object]] = {
    "experiment": lambda subject: subject.job.experiment.name,
    "model": lambda subject: subject.job.model.name,
    "models": lambda subject: list(dict.fromkeys(model.name for _, model in subject.job.study.fitted_models)),
    "targets": lambda subject: list(subject.job.experiment.targets),
    "differences": lambda subject: size_differences(subject.job.model),
    "searched": lambda subject: [model for _, model, _ in subject.job.study.searches],
    "search_names": lambda subject: search_plan.search_names(subject.job),
}
