"""Whether an experiment fits its study: whether the data set has what the split and the models need."""

from collections.abc import Mapping, Sequence

from hopcast.base.errors import did_you_mean, some
from hopcast.config.dataset_settings import DatasetSettings
from hopcast.config.experiment import Experiment
from hopcast.config.kinds.shared import ModelSettings
from hopcast.config.simulate import Simulation
from hopcast.tables.statistics import LATENCIES

TRAINING_KEYS = ("models", "targets", "seeds", "calibrate", "training_networks")


def check_experiment(
    experiment: Experiment,
    earlier: Sequence[Experiment],
    dataset: DatasetSettings,
    simulations: Mapping[str, Simulation],
) -> None:
    """Raise a ValueError that says what does not fit. `earlier` are the experiments before it."""
    _check_split(experiment, dataset)
    if dataset.has_transfers:
        _check_for_transfers(experiment)
    if stray := [target for target in experiment.targets if target not in dataset.targets]:
        raise ValueError(f"the labels of this {dataset.kind} data set lack the target {some(stray)}")
    if experiment.probes and not set(experiment.targets) <= set(LATENCIES):
        raise ValueError("probes correct latencies only, so its targets cannot have variance_s2 or loss")
    if experiment.is_transfer:  # config/transfer.py checks its models, with the other study at hand
        return
    for model in experiment.models:
        model.check_targets(experiment.targets)
        _check_inputs(model, experiment, dataset, simulations)
        _check_search(model)
        if model.start_model and not model.start_model.study:
            _check_start(
                model, earlier_training(earlier, model.start_model.experiment), model.start_model.model
            )
    if experiment.trained_in:
        _check_trained_in(experiment, earlier_training(earlier, experiment.trained_in))


def _check_for_transfers(experiment: Experiment) -> None:
    for model in experiment.models:
        if not model.takes_transfers:
            raise ValueError(
                f"a model of kind {model.kind} cannot represent transfers, ecn, dctcp or shared buffers. "
                "Use the kind plugin or predictions"
            )
    if experiment.probes:
        raise ValueError("probes correct latencies only, so a data set of transfers takes none")


def _check_split(experiment: Experiment, dataset: DatasetSettings) -> None:
    split = experiment.split
    if split.parts and not dataset.has_parts:
        raise ValueError(f"its split names parts, and a data set of kind {dataset.kind} has none")
    if dataset.has_parts and not (split.train_parts or experiment.trained_in):
        raise ValueError("its split needs train_parts")
    if split.test_share == 1 and not experiment.trained_in:
        raise ValueError("test_share must be below 1, or no network is left to train on")
    parts = {shard.part for shard in dataset.shards()}
    if unknown := [name for name in split.parts if name not in parts]:
        raise ValueError(f"the data set has no part {some(unknown)}")
    if dataset.network_names is None:
        return
    known = set(dataset.network_names)
    if unknown := [name for name in [*(split.test_networks or ()), *split.reasons] if name not in known]:
        raise ValueError(f"the data set has no network {some(unknown)}")
    if split.fold_count > len(known - set(split.reasons)):
        raise ValueError("there are more folds than networks")
    if experiment.training_networks and not experiment.trained_in:
        usable = len(known - set(split.reasons))
        experiment.check_sizes(usable - split.test_count(usable))


def _check_inputs(
    model: ModelSettings,
    experiment: Experiment,
    dataset: DatasetSettings,
    simulations: Mapping[str, Simulation],
) -> None:
    if model.fits_equipment and dataset.has_parts:
        raise ValueError(
            f"{model.name} is fitted to measurements, and a data set of kind {dataset.kind} has none"
        )
    if experiment.training_networks and not model.has_model_file:
        raise ValueError(f"{model.name} is a table of predictions, which cannot follow training_networks")
    if experiment.equipment_of(model) and (model.detail != "flows" or not model.is_trained):
        raise ValueError(
            f"{model.name} cannot take a calibrated simulation. A latency model such as hopcast can"
        )
    if experiment.simulation_of(model) not in simulations:
        raise ValueError(f"{model.name} uses the unknown simulation {model.simulation}")
    if absent := [path for path in model.own_files if not path.is_file()]:
        raise ValueError(f"there is no file {some(absent)} for {model.name}")
    if model.detail == "queues" and simulations[model.simulation].engine != "builtin":
        raise ValueError(f"{model.name} needs the waits of each queue, which only the built-in engine gives")
    if model.is_pretrained:
        _check_pretraining(model, experiment, dataset, simulations[experiment.simulation_of(model)])


def _check_pretraining(
    model: ModelSettings, experiment: Experiment, dataset: DatasetSettings, simulation: Simulation
) -> None:
    if dataset.has_parts:
        raise ValueError(
            f"pretrain of {model.name} needs measurements, and a data set of kind {dataset.kind} has none"
        )
    if not any(each.fits_equipment for each in experiment.models):
        raise ValueError(
            f"pretrain of {model.name} needs calibrated equipment: add calibrated-simulation to models"
        )
    if simulation.engine != "builtin":
        raise ValueError(
            f"pretrain of {model.name} simulates new networks, so its simulation must have the built-in "
            f"engine, and not {simulation.engine}"
        )


def earlier_training(earlier: Sequence[Experiment], name: str) -> Experiment:
    for experiment in earlier:
        if experiment.name == name and not experiment.trained_in:
            return experiment
    known = [experiment.name for experiment in earlier if not experiment.trained_in]
    hint = f" ({did_you_mean(name, known)})" if known else ""
    raise ValueError(f"{name!r} is no earlier experiment that trains its own models{hint}")


def _check_search(model: ModelSettings) -> None:
    searched = model.tuning.space if model.tuning else {}
    if fixed := [key for key in searched if key.partition(".")[0] in model.fixed_by_start]:
        raise ValueError(
            f"all trials of {model.name} start from one model, so give a search.space without {some(fixed)}"
        )


def _check_start(model: ModelSettings, experiment: Experiment, start: str) -> None:
    kinds = {each.name: each.kind for each in experiment.models}
    if experiment.split.folds or kinds.get(start) != model.kind:
        raise ValueError(f"start_from: {experiment.name} has folds, or no {model.kind} named {start}")
    model.check_start(experiment.model(start), f"{experiment.name}/{start}")


def _check_trained_in(experiment: Experiment, training: Experiment) -> None:
    own = experiment.split
    if own != training.split and (own.train_parts or not own.test_parts or training.split.folds):
        raise ValueError("with trained_in, leave the split out, or give test_parts only and no folds")
    if any(getattr(training, key) != getattr(experiment, key) for key in TRAINING_KEYS):
        raise ValueError(f"with trained_in, leave out {', '.join(TRAINING_KEYS)}")
