"""The subjects that an entry of `hopcast.config.figures` can name: which models a figure shows."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from hopcast.base.errors import HopcastError
from hopcast.config.experiment import Experiment
from hopcast.config.figures import SubjectName
from hopcast.config.models import Model
from hopcast.pipeline.planned_job import Job

Pair = tuple[Experiment, Model]


class NotInStudyError(HopcastError):
    """The study lacks something that a figure or a table needs."""


def needs(job: Job, condition: object, what: str) -> None:
    if not condition:
        raise NotInStudyError(f"this needs {what} in study {job.study.name}")


def names_of(pair: Pair) -> Mapping[str, set[str]]:
    """By key of a figure's settings, the names that choose a model. A sweep's name chooses all of it."""
    experiment, model = pair
    return {"experiments": {experiment.name}, "models": {model.name, model.base_name}}


@dataclass(frozen=True)
class Subject:
    """What a figure shows."""

    study_job: Job
    heading: str
    """Of its section in the report."""
    shown: Sequence[Pair]
    """The models, each with its experiment. A figure of one model takes the first."""

    @property
    def each_model(self) -> list[Job]:
        return [self.study_job.at(experiment=each.name, model=model.name) for each, model in self.shown]

    @property
    def job(self) -> Job:
        """That of the first model."""
        return self.each_model[0]

    def narrowed(self, key: str, chosen: Sequence[str]) -> "Subject":
        """Keep the chosen `models` or `experiments`, in that order. A subject with none of them keeps all."""
        numbers = [
            number for name in chosen for number, pair in enumerate(self.shown) if name in names_of(pair)[key]
        ]
        return replace(self, shown=[self.shown[number] for number in dict.fromkeys(numbers)] or self.shown)


def _pairs(experiments: Iterable[Experiment]) -> list[Pair]:
    return [(experiment, model) for experiment in experiments for model in experiment.models]


def _beside_its_experiment(job: Job, experiment: Experiment, name: str) -> Subject:
    models = sorted(experiment.models, key=lambda model: model.name != name)
    return Subject(job, f"Figures of {name} in {experiment.name}", [(experiment, model) for model in models])


def _some(job: Job, heading: str, shown: Sequence[Pair], what: str) -> Subject:
    needs(job, shown, what)
    return Subject(job, heading, shown)


def _curves(job: Job) -> Subject:
    curves = [experiment for experiment in job.study.experiments if len(experiment.training_networks) > 1]
    return _some(job, "Learning curves", _pairs(curves), "an experiment with several training_networks")


def _sweeps(job: Job) -> Subject:
    swept = [(experiment, model) for experiment, model in _pairs(job.study.experiments) if model.sweep]
    return _some(job, "Sweeps", swept, "a sweep")


def origin(pair: Pair) -> str | None:
    """Say where a model comes from, if it is another study's or is fine-tuned."""
    experiment, model = pair
    if "/" in (experiment.trained_in or ""):
        return f"trained in {experiment.trained_in}"
    start = model.value_of("start_from")
    return f"fine-tuned from {start}" if start else None


def _transfer(job: Job) -> Subject:
    """The experiments that have a model from elsewhere, and the others with the same targets."""
    pairs = _pairs(job.study.experiments)
    targets = [set(experiment.targets) for experiment, model in pairs if origin((experiment, model))]
    shown = [(experiment, model) for experiment, model in pairs if set(experiment.targets) in targets]
    return _some(job, "Transfer", shown, "a model of another study, or one that is fine-tuned")


def _searches(job: Job) -> Subject:
    searched = [(experiment, model) for experiment, model in job.study.fitted_models if model.tuning]
    return _some(job, "The search for settings", searched, "a search")


def _ensembles(job: Job, most_tested: bool = False) -> Subject:
    ensembles = job.study.ensembles
    if most_tested:
        ensembles = sorted(ensembles, key=lambda pair: -pair[0].split.fold_count)
    return _some(job, "Intervals, probes and inputs of model hopcast", ensembles, "a model of kind hopcast")


def _unfeatured_ensemble(job: Job) -> Subject:
    subject = _ensembles(job)
    study = job.study
    is_featured = study.ensembles[0] == (study.featured_experiment, study.featured_model)
    needs(job, not (is_featured and study.features_durations), "a model of kind hopcast that is not featured")
    return subject


def _featured(job: Job) -> Subject:
    needs(job, job.study.features_durations, "a featured model of latencies or of transfers")
    return _beside_its_experiment(job, job.study.featured_experiment, job.study.featured_model.name)


def _bounds_comparison(job: Job) -> Subject:
    comparison = job.study.bounds_comparison
    needs(job, comparison, "a bounds_comparison")
    assert comparison
    return _beside_its_experiment(job, job.study.experiment(comparison.experiment), comparison.with_bounds)


def _queue_models(job: Job) -> Subject:
    needs(job, any(model.knows_queues for _, model in job.study.fitted_models), "a model of queues")
    return Subject(job, "Errors of delay, jitter and loss", _pairs(job.study.experiments))


def _trainings_beside_mhnet(job: Job) -> Subject:
    trained = [
        (experiment, model)
        for experiment, model in job.study.fitted_models
        if experiment.name in job.study.mhnets and model.is_trained
        if not (model.is_ensemble or model.plugin_file)
    ]
    return _some(job, "Errors of delay, jitter and loss", trained, "a model of kind mhnet")


def _mhnet(job: Job) -> Subject:
    mhnets = [(job.study.experiment(name), model) for name, model in job.study.mhnets.items()]
    return _some(job, "The costs of MHNet", mhnets, "a model of kind mhnet")


SUBJECTS: dict[SubjectName, Callable[[Job], Subject]] = {
    "all models": lambda job: Subject(job, "", _pairs(job.study.experiments)),
    "curves": _curves,
    "sweeps": _sweeps,
    "transfer": _transfer,
    "searches": _searches,
    "ensemble beside the featured": _unfeatured_ensemble,
    "first ensemble": _ensembles,
    "most tested ensemble": lambda job: _ensembles(job, most_tested=True),
    "featured": _featured,
    "bounds comparison": _bounds_comparison,
    "queue models": _queue_models,
    "trainings beside mhnet": _trainings_beside_mhnet,
    "mhnet": _mhnet,
}
