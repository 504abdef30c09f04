"""A study: a data set, its simulations, and experiments that compare models on a split."""

from typing import Annotated, Any, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from hopcast.config.bounds import Bound, BuiltinBound
from hopcast.config.datasets import Dataset
from hopcast.config.experiment import Experiment
from hopcast.config.experiment_checks import TRAINING_KEYS, check_experiment
from hopcast.config.importance import Importance, Interpretation
from hopcast.config.kinds.nc_gnn import NcGnn
from hopcast.config.kinds.shared import MAIN_SIMULATION, ModelName
from hopcast.config.models import Model
from hopcast.config.recipe import Detail, Recipe
from hopcast.config.section import Name, Settings, Unique, check_unique
from hopcast.config.simulate import BuiltinSimulation, Simulation
from hopcast.tables.statistics import DURATIONS


class Featured(Settings):
    """The model that the figures show in detail, beside the others of its experiment."""

    experiment: Name | None = None
    """The name of an experiment. It is the study's first, unless given."""
    model: ModelName | None = None
    """The name of a model. It is that experiment's first, unless given."""


class Export(Settings):
    """A model for `hopcast predict`. A `hopcast` model is trained again, on all the experiment's networks."""

    experiment: Name
    """The experiment that has the model. The card gets its errors there, and in the experiments that are
    `trained_in` that one.
    """
    model: ModelName
    """A `hopcast`, `mhnet`, `mhnet-plus` or `plugin` model with a built-in simulation."""
    equipment: str | None = Field(None, min_length=1, max_length=200)
    """The equipment that the model speaks for. Unless given, it is the source of its labels."""
    credit: str = ""
    """Whose data it learnt from."""


class BoundsComparison(Settings):
    """Two models of one experiment, for the network-calculus paper's figures and claims."""

    experiment: Name
    """The experiment that has both."""
    with_bounds: ModelName
    """An `nc-gnn` model with `bounds_input`."""
    without_bounds: ModelName
    """An `nc-gnn` model without `bounds_input`."""


class Study(Settings):
    """A data set, its simulations and its experiments. It writes under `results/<name>/`."""

    name: Name
    """Its folder under `results/`."""
    dataset: Dataset
    """The networks, and the true values of their flows."""
    simulate: Simulation = Field(default=BuiltinSimulation(), validate_default=True)
    """The simulation that models use unless they name another. Its name is `main`."""
    other_simulations: dict[Name, Simulation] = Field(default={})
    """More simulations of the same networks, by name."""
    bound: Bound = BuiltinBound()
    """The bounds that models can take as input."""
    experiments: list[Experiment] = Field(default=None, validate_default=True, min_length=1)
    """What to train and score. It is required, but for your own data, which cross-validates `hopcast`."""
    exports: dict[Name, Export] = Field(default={})
    """Models to write as `models/<name>.safetensors`. Your own data exports its first `hopcast` anyway."""
    featured: Featured = Featured()
    """The model that the figures show in detail."""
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

    @field_validator("simulate", "other_simulations")
    @classmethod
    def _with_simulation_defaults(cls, given: Any, info: ValidationInfo) -> Any:
        defaults = info.data["dataset"].simulation_defaults if "dataset" in info.data else {}

        def filled(own: Simulation) -> Simulation:
            if not isinstance(own, BuiltinSimulation):
                return own
            return own.model_copy(update={k: v for k, v in defaults.items() if k not in own.model_fields_set})

        return (
            {name: filled(own) for name, own in given.items()} if isinstance(given, dict) else filled(given)
        )

    @field_validator("experiments", mode="before")
    @classmethod
    def _with_defaults(cls, given: Any, info: ValidationInfo) -> Any:
        """Fill in the data set's defaults, and give an experiment with `trained_in` the keys of that one."""
        dataset = info.data.get("dataset")
        if given is None:
            if dataset and not dataset.default_experiments:
                raise ValueError("this key is required")
            given = dataset.default_experiments if dataset else [{"name": "unchecked"}]
        if not isinstance(given, list) or not all(isinstance(each, dict) for each in given):
            return given
        defaults = dataset.experiment_defaults if dataset else {}
        inherited = {
            str(each.get("name")): {key: each[key] for key in (*TRAINING_KEYS, "split") if key in each}
            for each in given
        }
        return [defaults | inherited.get(str(each.get("trained_in")), {}) | each for each in given]

    @field_validator("experiments")
    @classmethod
    def _on_the_dataset(cls, experiments: list[Experiment], info: ValidationInfo) -> list[Experiment]:
        dataset = info.data.get("dataset")
        return [experiment.on(dataset) for experiment in experiments] if dataset else experiments

    @property
    def simulations(self) -> dict[str, Simulation]:
        return {MAIN_SIMULATION: self.simulate, **self.other_simulations}

    def experiment(self, name: str) -> Experiment:
        return {experiment.name: experiment for experiment in self.experiments}[name]

    def recipe(self, detail: Detail | None, simulation: str) -> Recipe:
        """How its features of that detail are built, with the simulation of that name."""
        has_transfers = self.dataset.has_transfers
        if detail == "description":
            return Recipe(has_transfers=has_transfers)
        detail = detail or self.dataset.usual_detail
        return Recipe(
            detail=detail,
            has_transfers=has_transfers,
            simulation=self.simulations[simulation],
            node_latency_s=self.bound.node_latency_s if detail == "flows" and not has_transfers else 0.0,
            keeps_networks=not self.dataset.has_parts,
        )

    @property
    def featured_experiment(self) -> Experiment:
        return self.experiment(self.featured.experiment or self.experiments[0].name)

    @property
    def featured_model(self) -> Model:
        experiment = self.featured_experiment
        return experiment.model(self.featured.model or experiment.models[0].name)

    @property
    def features_durations(self) -> bool:
        """Whether the featured model is one of durations alone, which is what the figures of Sim2HW show."""
        model = self.featured_model
        targets = model.targets_among(self.featured_experiment.targets)
        return not model.knows_queues and set(targets) <= set(DURATIONS)

    @property
    def fitted_models(self) -> list[tuple[Experiment, Model]]:
        """Each model, with the experiment that fits it."""
        fitting = [experiment for experiment in self.experiments if not experiment.trained_in]
        return [(experiment, model) for experiment in fitting for model in experiment.models]

    @property
    def ensembles(self) -> list[tuple[Experiment, Model]]:
        return [(experiment, model) for experiment, model in self.fitted_models if model.is_ensemble]

    @property
    def exported(self) -> dict[str, Export]:
        if self.exports or not self.dataset.is_exported or not self.ensembles:
            return self.exports
        experiment, model = self.ensembles[0]
        return {self.name: Export(experiment=experiment.name, model=model.name)}

    @property
    def searches(self) -> list[tuple[str, str, int]]:
        """The experiment, the model and the fold of each search."""
        return [
            (experiment.name, model.name, fold)
            for experiment, model in self.fitted_models
            if model.tuning
            for fold in range(experiment.split.fold_count)
        ]

    @property
    def mhnets(self) -> dict[str, Model]:
        """By experiment, the first `mhnet` that it trains: the model of the MHNet paper's tables."""
        found: dict[str, Model] = {}
        for experiment, model in self.fitted_models:
            if model.kind == "mhnet":
                found.setdefault(experiment.name, model)
        return found

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.name == "downloads":
            raise ValueError("a study cannot be named downloads: results/downloads holds the public data")
        check_unique("experiment name", (experiment.name for experiment in self.experiments))
        check_unique("simulation name", [MAIN_SIMULATION, *self.other_simulations])
        for simulation in self.simulations.values():
            if simulation.engine == "published" and not self.dataset.has_published_simulation:
                raise ValueError("engine 'published' has statistics for the hvnet data set only")
            if simulation.engine == "omnet" and self.dataset.has_parts:
                raise ValueError("a data set in parts needs the built-in simulator")
            if (
                self.dataset.has_transfers
                and isinstance(simulation, BuiltinSimulation)
                and simulation.start_s
            ):
                raise ValueError("a simulation of transfers starts at 0, so it takes no start_s")
        for number, experiment in enumerate(self.experiments):
            try:
                check_experiment(experiment, self.experiments[:number], self.dataset, self.simulations)
            except ValueError as error:
                raise ValueError(f"experiment {experiment.name}: {error}") from None
        try:
            _ = self.featured_model
        except KeyError as error:
            raise ValueError(f"featured names {error}, which this study does not have") from None
        if self.bounds_comparison:
            self._check_comparison(self.bounds_comparison)
        for name, export in self.exported.items():
            self._check_export(name, export)
        return self

    def _check_export(self, name: str, export: Export) -> None:
        fitted = {(experiment.name, model.name): model for experiment, model in self.fitted_models}
        model = fitted.get((export.experiment, export.model))
        if not (model and model.can_be_exported):
            raise ValueError(
                f"exports.{name}: {export.experiment} trains no such hopcast or MHNet model, or plugin"
            )
        if self.dataset.has_transfers:
            raise ValueError(f"exports.{name}: hopcast predict takes no learnt model of transfers")
        simulation = self.experiment(export.experiment).simulation_of(model)
        if model.detail != "description" and self.simulations[simulation].engine != "builtin":
            raise ValueError(f"exports.{name}: hopcast predict can only repeat a built-in simulation")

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
        if "hop-count" not in self.experiment(comparison.experiment).baselines:
            raise ValueError(f"bounds_comparison: add the model hop-count to {comparison.experiment}")
