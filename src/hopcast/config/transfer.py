"""Models that one study trains and a later one uses: `trained_in` and `start_from` with a study's name."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, ValidationError

from hopcast.base.errors import did_you_mean, named, some
from hopcast.config.dataset_settings import ShardName
from hopcast.config.datasets import DATASET
from hopcast.config.experiment import Experiment
from hopcast.config.experiment_checks import earlier_training
from hopcast.config.kinds.shared import MAIN_SIMULATION, ModelSettings, Source
from hopcast.config.study import Study

_INHERITED = ("seeds", "calibrate", "training_networks")
# Another value of these gives features of the same kind.
_NO_PART_OF_A_RECIPE = {"simulation": {"networks_per_job", "seed"}, "keeps_networks": True}


def _source(earlier: Sequence[Study], source: Source) -> tuple[Study, Experiment]:
    studies = {study.name: study for study in earlier}
    if source.study not in studies:
        hint = f" ({did_you_mean(source.study, studies)})" if studies else ""
        raise ValueError(f"{source.study} is no earlier study of this config{hint}")
    study = studies[source.study]
    experiment = earlier_training(study.experiments, source.experiment)
    if experiment.split.folds and experiment.training_networks:
        raise ValueError(f"{study.name}/{experiment.name} is a learning curve in folds, so has no one model")
    return study, experiment


def _model(experiment: Experiment, name: str) -> ModelSettings:
    models = {model.name: model for model in experiment.models if model.has_model_file}
    return named(name, models, f"{experiment.name} fits no model")


def _models(experiment: Experiment, name: str) -> list[ModelSettings]:
    """The model of that name, or all the models of the sweep of that name."""
    swept = [model for model in experiment.models if model.sweep and model.base_name == name]
    return swept or [_model(experiment, name)]


# Before validation: the keys that an experiment takes from the one that it is trained in


def _chosen_models(training: Experiment, names: Sequence[str] | None, targets: Sequence[str]) -> list[Any]:
    """Those named, with the calibrated simulations that they take. Without names, all that can be scored."""
    if names is None:
        fitted = [each for each in training.models if each.has_model_file]
        # If none is left, the targets are at fault, and a later check names them.
        models = [each for each in fitted if each.targets_among(targets)] or fitted
    else:
        models = [model for name in names for model in _models(training, name)]
    equipment = filter(None, map(training.equipment_of, models))
    return [model.model_dump() for model in {each.name: each for each in [*models, *equipment]}.values()]


def _filled(experiment: dict[str, Any], dataset: Any, earlier: Sequence[Any]) -> dict[str, Any]:
    study, _, name = experiment["trained_in"].partition("/")
    _, training = _source([Study.model_validate(each) for each in earlier], Source(study, name))
    labelled = DATASET.validate_python(dataset).targets
    targets = [target for target in training.targets if target in labelled]
    filled = training.model_dump(include=set(_INHERITED)) | {"targets": targets} | experiment
    names = experiment.get("models")
    is_list_of_names = isinstance(names, list) and all(isinstance(each, str) for each in names)
    if (names is None or is_list_of_names) and isinstance(filled["targets"], list):
        filled["models"] = _chosen_models(training, names, filled["targets"])
    split = experiment.get("split", {})
    if isinstance(split, dict) and split.keys() <= {"leave_out", "seed"}:
        filled["split"] = split | {"test_share": 1}
    return filled


def _with_inherited_keys(given: Any) -> Any:
    studies: list[Any] = []
    for study in given if isinstance(given, list) else ():
        if isinstance(study, dict) and isinstance(study.get("experiments"), list):
            experiments = list(study["experiments"])
            for index, each in enumerate(experiments):
                if (
                    isinstance(each, dict)
                    and isinstance(each.get("trained_in"), str)
                    and "/" in each["trained_in"]
                ):
                    try:
                        # Validation reports the faults of the other sections later, each at its own place.
                        with suppress(ValidationError):
                            experiments[index] = _filled(each, study.get("dataset"), studies)
                    except ValueError as error:
                        raise ValueError(f"{study.get('name')}/{each.get('name')}: {error}") from None
            study = study | {"experiments": experiments}
        studies.append(study)
    return studies or given


# After validation: whether the models fit the study that takes them


def _recipe(study: Study, experiment: Experiment, model: ModelSettings) -> dict[str, Any]:
    """What shapes the model's features, under the keys that a study has for it."""
    name = experiment.simulation_of(model)
    if model.detail != "description" and name not in study.simulations:
        raise ValueError(f"{model.name} needs the simulation {name}: copy it into other_simulations")
    recipe = study.recipe(model.detail, name).model_dump(mode="json", exclude=_NO_PART_OF_A_RECIPE)  # type: ignore[arg-type]
    return {
        **{"{simulation}." + key: value for key, value in (recipe["simulation"] or {}).items()},
        "bound.node_latency_s": recipe["node_latency_s"],
        "detail of the features": recipe["detail"],
        "calibrated simulation": experiment.equipment_of(model) is not None,
    }


def _check_recipe(name: str, theirs: dict[str, Any], ours: dict[str, Any], simulation: str) -> None:
    if differing := [key for key in theirs if theirs[key] != ours.get(key)]:
        key = differing[0]
        section = "simulate" if simulation == MAIN_SIMULATION else f"other_simulations.{simulation}"
        raise ValueError(
            f"{name} was trained on other features than this study builds: "
            f"{key.format(simulation=section)} is {theirs[key]} there and {ours.get(key)} here"
        )


def _check_parts(study: Study, experiment: Experiment, other: Study, training: Experiment) -> None:
    """The same part of two studies has the same networks, which need not be read to tell."""
    if experiment.split.leave_out or training.split.leave_out:
        return
    for part in experiment.split.test_parts:
        shard = ShardName(part)
        if part in training.split.train_parts and study.dataset.only(shard) == other.dataset.only(shard):
            raise ValueError(
                f"{other.name}/{training.name} learnt from part {part}, so it cannot be tested there"
            )


def _check_scoring(study: Study, experiment: Experiment, other: Study, training: Experiment) -> None:
    split = experiment.split
    if split.folds or split.train_parts or (study.dataset.has_parts and not split.test_parts):
        wanted = "test_parts only" if study.dataset.has_parts else "no folds"
        raise ValueError(f"it trains nothing, so give its split {wanted}")
    if given := [key for key in _INHERITED if getattr(experiment, key) != getattr(training, key)]:
        raise ValueError(f"with trained_in, leave out {some(given)}")
    if stray := [target for target in experiment.targets if target not in training.targets]:
        raise ValueError(f"{experiment.trained_in} was not trained on the target {some(stray)}")
    for model in experiment.models:
        if model.model_dump() != _model(training, model.name).model_dump():
            raise ValueError(f"with trained_in, models lists names alone, and cannot change {model.name}")
        if model.fits_equipment and study.dataset.has_parts:
            raise ValueError(f"{model.name} cannot run on a data set in parts: list the other models")
        _check_recipe(
            f"{experiment.trained_in}/{model.name}",
            _recipe(other, training, model),
            _recipe(study, experiment, model),
            experiment.simulation_of(model),
        )
        _check_baseline(experiment, model, training)


def _check_baseline(experiment: Experiment, model: ModelSettings, training: Experiment) -> None:
    targets = model.targets_among(experiment.targets)
    if not targets:
        raise ValueError(f"{model.name} predicts none of the targets")
    able = [name for name in training.baselines if training.model(name).targets_among(targets) == targets]
    if not set(able).intersection(experiment.baselines):
        raise ValueError(f"models needs a baseline to compare {model.name} with: add one of {some(able)}")


def _starts_in_other_studies(experiment: Experiment) -> Iterator[tuple[ModelSettings, Source]]:
    for model in () if experiment.trained_in else experiment.models:
        if model.start_model and model.start_model.study:
            yield model, model.start_model


def _check_transfers(study: Study, experiment: Experiment, earlier: Sequence[Study]) -> None:
    if experiment.source and experiment.is_transfer:
        other, training = _source(earlier, experiment.source)
        _check_scoring(study, experiment, other, training)
        _check_parts(study, experiment, other, training)
    for model, source in _starts_in_other_studies(experiment):
        other, training = _source(earlier, source)
        start = _model(training, source.model)
        name = f"{other.name}/{training.name}/{start.name}"
        model.check_start(start, name)
        theirs = _recipe(other, training, start)
        _check_recipe(name, theirs, _recipe(study, experiment, model), experiment.simulation_of(model))
        _check_parts(study, experiment, other, training)


def _checked(studies: list[Study]) -> list[Study]:
    for number, study in enumerate(studies):
        for experiment in study.experiments:
            try:
                _check_transfers(study, experiment, studies[:number])
            except ValueError as error:
                raise ValueError(f"{study.name}/{experiment.name}: {error}") from None
    return studies


Studies = Annotated[list[Study], BeforeValidator(_with_inherited_keys), AfterValidator(_checked)]
