"""A study: a data set, its simulations, and experiments that compare models on a split."""

from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from hopcast.config.base import Name, Settings, Unique, check_unique
from hopcast.config.bounds import Bound, BuiltinBound
from hopcast.config.datasets import Dataset, OwnDataset
from hopcast.config.experiment import Experiment
from hopcast.config.importance import Importance, Interpretation
from hopcast.config.models import MAIN_SIMULATION, NO_SIMULATION, Hopcast, MhNet, Model, NcGnn, NeuralSettings
from hopcast.config.parts import BnnetDataset
from hopcast.config.simulate import BuiltinSimulation, Simulation
from hopcast.errors import some
from hopcast.statistics import BNNET_TARGETS, LATENCIES, SIM2HW_LATENCIES

OWN_FOLDS = 5
_TRAINING_KEYS = ("models", "targets", "seeds")


class Featured(Settings):
    """The model that the figures show, beside its baselines."""

    experiment: Name | None = None
    """The study's first, unless given."""
    model: Name | None = None
    """That experiment's first, unless given."""


class Export(Settings):
    """A model for `hopcast predict`. A `hopcast` model is trained again, on all the experiment's networks."""

    experiment: Name
    """Its errors there go into the model's card, with those of the experiments that are `trained_in` it."""
    model: Name
    """A `hopcast`, `mhnet` or `mhnet-plus` model with a built-in simulation."""
    equipment: str | None = Field(None, min_length=1, max_length=200)
    """What it speaks for. The source of its labels, unless given."""
    credit: str = ""
    """Whose data it learnt from."""


class BoundsComparison(Settings):
    """Two models of one experiment, for the network-calculus paper's figures and claims."""

    experiment: Name
    """The experiment that has both."""
    with_bounds: Name
    """An `nc-gnn` model with `bounds_input`."""
    without_bounds: Name
    """One without."""


class Study(Settings):
    """A data set, its simulations and its experiments. It writes under `results/<name>/`."""

    name: Name
    """Its folder under `results/`."""
    dataset: Dataset
    """Networks and labels."""
    simulate: Simulation = BuiltinSimulation()
    """The simulation that models use unless they name another. Its name is `main`."""
    other_simulations: dict[Name, Simulation] = Field(default={})
    """More simulations of the same networks, by name."""
    bound: Bound = BuiltinBound()
    """The bounds that models can take as input."""
    experiments: list[Experiment] = Field(min_length=1)
    """What to train and score. For your own data, unless given: `hopcast`, cross-validated."""
    exports: dict[Name, Export] = Field(default={})
    """Each becomes `models/<name>.safetensors`. For your own data, unless given: the first `hopcast`."""
    featured: Featured = Featured()
    """What the figures show."""
    bounds_comparison: BoundsComparison | None = None
    """Adds the network-calculus paper's figures and claims to the report."""
    probe_counts: Annotated[Unique[Annotated[int, Field(ge=1)]], Field(min_length=1)] = Field(
        default=[1, 2, 3, 5, 10, 15]
    )
    """The numbers of probes in the figure of a `hopcast` model."""
    importance: Importance = Importance()
    """How the featured model's inputs are permuted."""
    interpretation: Interpretation = Interpretation()
    """How the gradients of an `mhnet` are read."""

    @model_validator(mode="before")
    @classmethod
    def _with_trained_models(cls, given: Any) -> Any:
        """An experiment with `trained_in` has the models of that one."""
        listed = given.get("experiments") if isinstance(given, dict) else None
        if not isinstance(listed, list) or not all(isinstance(each, dict) for each in listed):
            return given
        trained = {
            str(each.get("name")): {key: each[key] for key in (*_TRAINING_KEYS, "split") if key in each}
            for each in listed
        }
        return given | {
            "experiments": [trained.get(str(each.get("trained_in")), {}) | each for each in listed]
        }

    @model_validator(mode="before")
    @classmethod
    def _defaults_for_own_data(cls, given: Any) -> Any:
        dataset = given.get("dataset") if isinstance(given, dict) else None
        if not (isinstance(dataset, dict) and dataset.get("kind") == "own"):
            return given
        listed = given.get("experiments", [{"name": "cross-validation"}])
        if not isinstance(listed, list) or not all(isinstance(each, dict) for each in listed):
            return given
        try:
            measured = sum(len(files) > 1 for files in OwnDataset(**dataset).files.values())
        except ValueError:
            measured = OWN_FOLDS  # the field's own validation will say what is wrong
        folds = min(max(measured, 3), OWN_FOLDS)
        defaults = {"targets": list(LATENCIES), "models": [{"kind": "hopcast"}], "split": {"folds": folds}}
        return given | {
            "experiments": [each if each.get("trained_in") else defaults | each for each in listed]
        }

    @property
    def simulations(self) -> dict[str, Simulation]:
        return {MAIN_SIMULATION: self.simulate, **self.other_simulations}

    def experiment(self, name: str) -> Experiment:
        return {experiment.name: experiment for experiment in self.experiments}[name]

    @property
    def featured_experiment(self) -> Experiment:
        return self.experiment(self.featured.experiment or self.experiments[0].name)

    @property
    def featured_model(self) -> Model:
        experiment = self.featured_experiment
        return experiment.model(self.featured.model or experiment.models[0].name)

    @property
    def hopcasts(self) -> list[tuple[Experiment, Hopcast]]:
        """The `hopcast` models that it trains. Figures show the first; `coverage` the one with most folds."""
        return [
            (experiment, model)
            for experiment in self.experiments
            for model in experiment.models
            if isinstance(model, Hopcast) and not experiment.trained_in
        ]

    @property
    def exported(self) -> dict[str, Export]:
        if self.exports or self.dataset.kind != "own" or not self.hopcasts:
            return self.exports
        experiment, model = self.hopcasts[0]
        return {self.name: Export(experiment=experiment.name, model=model.name)}

    @property
    def searches(self) -> list[tuple[str, str, int]]:
        """The experiment, the model and the fold of each search."""
        return [
            (experiment.name, model.name, fold)
            for experiment in self.experiments
            for model in experiment.models
            if isinstance(model, NeuralSettings) and model.search and not experiment.trained_in
            for fold in range(experiment.split.fold_count)
        ]

    @property
    def mhnets(self) -> dict[str, MhNet]:
        """By experiment, the first `mhnet` that it trains: the model of the MHNet paper's tables."""
        found: dict[str, MhNet] = {}
        for experiment in self.experiments:
            for model in experiment.models:
                if isinstance(model, MhNet) and not experiment.trained_in:
                    found.setdefault(experiment.name, model)
        return found

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.name == "downloads":
            raise ValueError("a study cannot be named downloads: results/downloads holds the public data")
        check_unique("experiment name", (experiment.name for experiment in self.experiments))
        check_unique("simulation name", [MAIN_SIMULATION, *self.other_simulations])
        for simulation in self.simulations.values():
            if simulation.engine == "published" and self.dataset.kind != "hvnet":
                raise ValueError("engine 'published' has statistics for the hvnet data set only")
            if isinstance(self.dataset, BnnetDataset) and simulation.engine != "builtin":
                raise ValueError("a bnnet data set needs the built-in simulator, which has its schedulers")
        if isinstance(self.dataset, BnnetDataset) and NO_SIMULATION in self.other_simulations:
            raise ValueError(f"a simulation of a bnnet data set cannot be named {NO_SIMULATION}")
        for experiment in self.experiments:
            try:
                self._check(experiment)
            except ValueError as error:
                raise ValueError(f"experiment {experiment.name}: {error}") from None
        try:
            _ = self.featured_model
        except KeyError as error:
            raise ValueError(f"featured names {error}, which this study does not have") from None
        if self.bounds_comparison:
            self._check_comparison(self.bounds_comparison)
        for name, export in self.exported.items():
            trained = {(e.name, m.name): m for e in self.experiments if not e.trained_in for m in e.models}
            model = trained.get((export.experiment, export.model))
            if not model or model.kind not in ("hopcast", "mhnet", "mhnet-plus"):
                raise ValueError(f"exports.{name}: {export.experiment} trains no such hopcast or MHNet model")
            if self.simulations[model.simulation].engine != "builtin":
                raise ValueError(f"exports.{name}: hopcast predict can only repeat a built-in simulation")
        return self

    def _check_comparison(self, comparison: BoundsComparison) -> None:
        for name, wanted in ((comparison.with_bounds, True), (comparison.without_bounds, False)):
            try:
                model = self.experiment(comparison.experiment).model(name)
            except KeyError as error:
                raise ValueError(f"bounds_comparison names {error}, which this study does not have") from None
            if not isinstance(model, NcGnn) or model.bounds_input != wanted:
                raise ValueError(
                    f"bounds_comparison: {name} must be an nc-gnn with bounds_input: {str(wanted).lower()}"
                )

    def _check(self, experiment: Experiment) -> None:
        if isinstance(self.dataset, BnnetDataset) != bool(experiment.split.parts):
            raise ValueError("a split has train_parts if, and only if, the data set is of kind bnnet")
        for model in experiment.models:
            if model.simulation not in self.simulations:
                raise ValueError(f"{model.name} uses the unknown simulation {model.simulation}")
            if model.needs_queues not in (None, isinstance(self.dataset, BnnetDataset)):
                raise ValueError(f"model kind {model.kind} is not for a data set of kind {self.dataset.kind}")
            if foreign := [target for target in model.targets or () if target not in experiment.targets]:
                raise ValueError(f"{model.name} has the target {some(foreign)}, and the experiment does not")
            if not model.targets_among(experiment.targets):
                raise ValueError(f"{model.name} predicts none of the targets")
            if isinstance(model, NeuralSettings) and model.start_experiment:
                name, start = model.start_experiment
                earlier = self._trained_before(experiment, name)
                if earlier.split.folds or (start, model.kind) not in (
                    (m.name, m.kind) for m in earlier.models
                ):
                    raise ValueError(f"start_from: {name} has folds, or no {model.kind} named {start}")
        possible = BNNET_TARGETS if isinstance(self.dataset, BnnetDataset) else LATENCIES
        if stray := [target for target in experiment.targets if target not in possible]:
            raise ValueError(f"a data set of kind {self.dataset.kind} cannot have the target {some(stray)}")
        if experiment.trained_in:
            earlier = self._trained_before(experiment, experiment.trained_in)
            own = experiment.split
            if own != earlier.split and (own.train_parts or not own.test_parts or earlier.split.folds):
                raise ValueError("with trained_in, leave the split out, or give test_parts only and no folds")
            if any(getattr(earlier, key) != getattr(experiment, key) for key in _TRAINING_KEYS):
                raise ValueError(f"with trained_in, leave out {', '.join(_TRAINING_KEYS)}")
        if isinstance(self.dataset, BnnetDataset):
            self._check_parts(experiment, self.dataset)
        else:
            self._check_networks(experiment, self.dataset.network_names)

    def _trained_before(self, experiment: Experiment, name: str) -> Experiment:
        for earlier in self.experiments[: self.experiments.index(experiment)]:
            if earlier.name == name and not earlier.trained_in:
                return earlier
        raise ValueError(f"{name} is no earlier experiment that trains its own models")

    def _check_parts(self, experiment: Experiment, dataset: BnnetDataset) -> None:
        if unknown := [name for name in experiment.split.parts if name not in dataset.parts]:
            raise ValueError(f"the data set has no part {some(unknown)}")
        if experiment.probes:
            raise ValueError("probes are for latency models, not for a bnnet data set")
        if not (experiment.split.train_parts or experiment.trained_in):
            raise ValueError("its split needs train_parts")

    def _check_networks(self, experiment: Experiment, network_names: list[str]) -> None:
        split, known = experiment.split, set(network_names)
        if unknown := [name for name in [*(split.test_networks or ()), *split.reasons] if name not in known]:
            raise ValueError(f"the data set has no network {some(unknown)}")
        if split.fold_count > len(known - set(split.reasons)):
            raise ValueError("there are more folds than networks")
        published = self.dataset.origin == "hvnet"
        if published and (absent := [name for name in experiment.targets if name not in SIM2HW_LATENCIES]):
            raise ValueError(f"the published HVNet statistics lack the target {some(absent)}")
