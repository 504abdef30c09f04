"""The inputs that an entry of `hopcast.config.figures` can name."""

from collections.abc import Callable

from hopcast.config.mhnet_paper import size_differences
from hopcast.config.sweep import value_text
from hopcast.datasets.downloads.public_files import SIM2HW
from hopcast.pipeline import data_plan, model_plan, paths, search_plan
from hopcast.pipeline.figure_subjects import Subject, needs, origin


def _file(pattern: str) -> Callable[[Subject], list[str]]:
    return lambda subject: [subject.job.path(pattern)]


def _paper_predictions(subject: Subject) -> list[str]:
    """Sim2HW's own predictions, in a study of its data."""
    is_hvnet = subject.job.dataset.has_published_simulation
    return [f"{SIM2HW.folder}/gnn/results/rel_errs.csv"] if is_hvnet else []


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
    needs(subject.job, not subject.job.dataset.has_transfers, "networks with many flows of packets")
    return [subject.job.path(paths.CORRELATIONS)]


def _importance(subject: Subject) -> list[str]:
    needs(subject.job, subject.job.model.is_trained, "a trained model")
    return [subject.job.path(paths.IMPORTANCE)]


def _attribution(subject: Subject) -> list[str]:
    needs(subject.job, subject.job.model.kind == "nc-gnn", "a model of kind nc-gnn")
    return [subject.job.path(paths.ATTRIBUTION)]


def _shown(subject: Subject) -> list[dict[str, object]]:
    return [
        {
            "experiment": experiment.name,
            "model": model.name,
            "base_name": model.base_name,
            "swept": {key: value_text(value) for key, value in model.swept.items()},
            "origin": origin((experiment, model)) or "fitted here",
        }
        for experiment, model in subject.shown
    ]


def _study_models(subject: Subject) -> list[str]:
    experiments = subject.job.study.experiments
    return list(dict.fromkeys(model.name for experiment in experiments for model in experiment.models))


# A figure's `draw` gets each as a list of paths.
FILES: dict[str, Callable[[Subject], list[str]]] = {
    "predictions": lambda subject: [job.path(paths.MODEL_PREDICTIONS) for job in subject.each_model],
    "paper_predictions": _paper_predictions,
    "first_trainings": lambda subject: [model_plan.model_files(job)[0] for job in subject.each_model],
    "features": lambda subject: model_plan.held_out_features(subject.job),
    "labelled_distribution": _labelled_distribution,
    "simulated_distribution": _simulated_distribution,
    "correlations": _correlations,
    "importance": _importance,
    "trials": lambda subject: search_plan.each_search(subject.job, paths.TRIALS_TABLE),
    "attribution": _attribution,
    "held_out_bounds": _file(data_plan.HELD_OUT_BOUNDS),
    "probes": _file(paths.PROBES),
    "metrics": _file(paths.METRICS),
    "coverage": _file(paths.COVERAGE),
    "coverage_by_network": _file(paths.COVERAGE_BY_NETWORK),
    **{name: _file(paths.mhnet_table(name)) for name in ("flops", "activations", "costs")},
}
# And each of these as it is. `models` are all of the study, which decide the colours.
VALUES: dict[str, Callable[[Subject], object]] = {
    "experiment": lambda subject: subject.job.experiment.name,
    "model": lambda subject: subject.job.model.name,
    "models": _study_models,
    "shown": _shown,
    "targets": lambda subject: list(subject.job.experiment.targets),
    "differences": lambda subject: size_differences(subject.job.model),
    "searched": lambda subject: search_plan.searched_models(subject.job),
    "search_names": lambda subject: search_plan.search_names(subject.job),
}
