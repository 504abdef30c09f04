"""What the kinds of model have in common."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

from pydantic import Field, JsonValue, model_validator

from hopcast.base.errors import some
from hopcast.config.recipe import Detail, Recipe
from hopcast.config.search import DEFAULT_SPACE, Range, Search
from hopcast.config.section import NAME_PATTERN, Name, Settings, Targets
from hopcast.tables.statistics import LATENCIES, Target
from hopcast.tables.transfer_statistics import TRANSFER_STATISTICS

MAIN_SIMULATION = "main"
# A model of a sweep has its values after its name: sim2hw+hidden_size=16+operator=sage.
MODEL_NAME_PATTERN = rf"{NAME_PATTERN}(?:\+[A-Za-z0-9_.-]+=[A-Za-z0-9_.-]+)*"
ModelName = Annotated[str, Field(pattern=f"^{MODEL_NAME_PATTERN}$")]
# Trials must be scored on the same networks, from the same features.
_NEVER_SEARCHED = {
    *("kind", "name", "targets", "simulation", "start_from", "search", "sweep", "file"),
    *("validation_share", "validation_networks", "members"),
}
ScalingMethod = Literal["log", "min-max", "z-score", "log-robust"]
Schedule = Literal["plateau", "constant", "one-cycle"]
LossKind = Literal["mse", "huber", "quantile"]


class Source(NamedTuple):
    """Where in the config a model is trained."""

    study: str | None
    """None is the study that asks."""
    experiment: str
    model: str = ""


def _with_value(section: Any, path: Sequence[str], value: Any) -> Any:
    if not path:
        return value
    keys = section if isinstance(section, dict) else {}
    return keys | {path[0]: _with_value(keys.get(path[0]), path[1:], value)}


class ModelSettings(Settings):
    """What a kind of model needs and gives, which is all that a study's plan knows of it."""

    predicts: ClassVar[tuple[str, ...]] = LATENCIES
    detail: ClassVar[Detail | None] = "flows"
    """What its features must hold. None if any simulation will do."""
    knows_queues: ClassVar[bool] = False
    """Whether it models schedulers and finite buffers."""
    is_baseline: ClassVar[bool] = True
    """Whether it needs no training. Such a model is fitted once, and the others are measured against it."""
    has_model_file: ClassVar[bool] = True
    has_intervals: ClassVar[bool] = False
    is_ensemble: ClassVar[bool] = False
    """Whether it calibrates itself on its training networks, and then takes probes."""
    can_be_exported: ClassVar[bool] = False
    fits_equipment: ClassVar[bool] = False
    """Whether it calibrates the simulator, which other models can then take as their simulation."""
    shape_keys: ClassVar[tuple[str, ...]] = ()
    """Settings that fix the shapes of its weights. A fine-tuning cannot change them."""

    kind: str
    name: ModelName
    """The model's name in tables and paths. Its kind, unless given."""
    simulation: Name = MAIN_SIMULATION
    """Its simulated input: the study's `simulate`, one of `other_simulations`, or `calibrated-simulation`."""

    targets: Targets | None = None
    """Predict only these of the experiment's targets."""
    sweep: dict[str, Annotated[list[JsonValue], Field(min_length=1)]] = Field(default={})
    """Make [a model for each combination](../docs/studies.md#sweeps) of these settings' values."""

    @model_validator(mode="before")
    @classmethod
    def _named_after_kind(cls, given: Any) -> Any:
        return {"name": given.get("kind"), **given} if isinstance(given, dict) else given

    @property
    def base_name(self) -> str:
        """Its name without the values that a sweep added."""
        return self.name.partition("+")[0]

    @property
    def swept(self) -> dict[str, JsonValue]:
        """The values that a sweep gave it, by key."""
        return {key: values[0] for key, values in self.sweep.items()}

    @property
    def is_trained(self) -> bool:
        """Whether the workflow trains it, once for each seed."""
        return self.has_model_file and not self.is_baseline

    @property
    def takes_transfers(self) -> bool:
        """Whether it can run on a data set of transfers."""
        return not set(self.predicts).isdisjoint(TRANSFER_STATISTICS)

    @property
    def is_pretrained(self) -> bool:
        """Whether it first learns from simulated labels."""
        return False

    @property
    def tuning(self) -> Search | None:
        """Its search, with the space filled in."""
        return None

    @property
    def start_model(self) -> Source | None:
        """The model that it is fine-tuned from, if the config trains that one."""
        return None

    @property
    def start_file(self) -> str | None:
        """The shipped model or the model file that it is fine-tuned from."""
        return None

    @property
    def fixed_by_start(self) -> tuple[str, ...]:
        """The settings that the model it starts from has fixed."""
        return ()

    @property
    def plugin_file(self) -> Path | None:
        """The user's code that it runs."""
        return None

    @property
    def own_files(self) -> list[Path]:
        """The user's files behind it. A change to one repeats its jobs."""
        return []

    def networks_shown(self, training_networks: int) -> int:
        """How many networks one training is shown, with repeats."""
        return 0

    def check_targets(self, targets: Sequence[str]) -> None:
        """Raise a ValueError unless it suits an experiment with these targets."""
        if foreign := [target for target in self.targets or () if target not in targets]:
            raise ValueError(f"{self.name} has the target {some(foreign)}, and the experiment does not")
        if not self.targets_among(targets):
            raise ValueError(f"{self.name} predicts none of the targets")

    def check_start(self, start: "ModelSettings", name: str) -> None:
        """Raise a ValueError if it cannot be fine-tuned from `start`, which the config calls `name`."""
        if start.kind != self.kind:
            raise ValueError(f"{self.name} is of kind {self.kind}, and {name} of kind {start.kind}")
        searched = start.tuning.space if start.tuning else {}
        for key in self.shape_keys:
            ours, theirs = self.value_of(key), start.value_of(key)
            if key not in searched and ours != theirs:
                raise ValueError(f"{self.name} has {key} {ours}, and cannot start from {name} with {theirs}")

    def on_measured_labels(self) -> Self:
        """With the defaults that suit real equipment."""
        return self

    def on_transfers(self, targets: Sequence[str]) -> Self:
        """As it runs on a data set of transfers, in an experiment with these targets."""
        return self

    def for_prediction(self, recipe: Recipe) -> Recipe:
        """The recipe of its training, as `hopcast predict` is to follow it."""
        return recipe

    def full_key(self, key: str) -> str:
        """The setting that a key of a sweep or a search stands for. Dots lead into sections."""
        return key

    def value_of(self, key: str) -> Any:
        """The value of that setting, or None if it has none."""
        value: Any = self.model_dump(mode="json")
        for step in self.full_key(key).split("."):
            value = value.get(step) if isinstance(value, dict) else None
        return value

    def with_values(self, values: Mapping[str, Any]) -> Self:
        """A copy with the values of a trial or of a sweep."""
        given = self.model_dump(exclude_unset=True)
        for key, value in values.items():
            given = _with_value(given, self.full_key(key).split("."), value)
        return self.model_validate(given)

    def targets_among(self, targets: Sequence[str]) -> list[str]:
        return [
            target for target in targets if target in self.predicts and target in (self.targets or targets)
        ]


class NeuralSettings(ModelSettings):
    is_baseline = False
    default_space: ClassVar[dict[str, Range]] = DEFAULT_SPACE

    epochs: int = Field(100, ge=1)
    """Passes over the training networks. The one with the lowest validation error is kept."""
    networks_per_epoch: int | None = Field(None, ge=1)
    """Make an epoch this many networks, in place of one pass."""
    batch_size: int = Field(2, ge=1)
    """Networks per step."""
    learning_rate: float = Field(0.00541, gt=0)
    """Adam's learning rate, at its highest."""
    schedule: Schedule = "plateau"
    """`plateau` lowers the rate when progress stops; `one-cycle` raises it, then lowers it to nearly zero."""
    learning_rate_factor: float = Field(0.7, gt=0, lt=1)
    """Under `plateau`, multiplies the rate after ten epochs without a better validation loss."""
    max_gradient_norm: float | None = Field(None, gt=0)
    """Shorten a longer gradient to this length."""
    validation_share: float = Field(0.15, gt=0, lt=1)
    """The share of the training networks that each seed sets aside to choose the epoch."""
    validation_networks: int | None = Field(None, ge=1)
    """The most networks that it sets aside for that."""
    start_from: str | None = Field(
        None, pattern=rf"^(({NAME_PATTERN}/){{1,2}}{MODEL_NAME_PATTERN}|hvnet|mhnet|.+\.safetensors)$"
    )
    """[Fine-tune](../docs/studies.md#fine-tuning) a model of the same shape: `hvnet`, `mhnet`, a model file,
    `<experiment>/<model>` or `<study>/<experiment>/<model>`.
    """

    search: Search | None = None
    """Search for some of these settings first."""

    @model_validator(mode="after")
    def _searches_its_settings(self) -> Self:
        if self.tuning and (stray := [key for key in self.tuning.space if not self.is_searchable(key)]):
            raise ValueError(f"search.space cannot have {some(stray)}")
        return self

    @property
    def fixed_by_start(self) -> tuple[str, ...]:
        return self.shape_keys if self.start_from else ()

    def is_searchable(self, key: str) -> bool:
        return key in type(self).model_fields and key not in _NEVER_SEARCHED

    @property
    def tuning(self) -> Search | None:
        if not self.search:
            return None
        return self.search.model_copy(update={"space": self.search.space or self.default_space})

    @property
    def start_model(self) -> Source | None:
        if not self.start_from or "/" not in self.start_from or self.start_from.endswith(".safetensors"):
            return None
        *study, experiment, model = self.start_from.split("/")
        return Source(study[0] if study else None, experiment, model)

    @property
    def start_file(self) -> str | None:
        return None if self.start_model else self.start_from

    def networks_shown(self, training_networks: int) -> int:
        return self.epochs * (self.networks_per_epoch or training_networks)


class ScaledTargets(NeuralSettings):
    """A model that answers with scaled latencies. The other neural models answer in SI units."""

    scaling: ScalingMethod = "log"
    """How inputs and targets are scaled. `log` is log(1 + x), in µs or Mbit/s. `log-robust` then takes off
    the median, and divides by the range between the quartiles.
    """
    loss: LossKind = "mse"
    """The loss on the scaled targets. `quantile` takes each target's own level, from 0.01 to 0.999."""
    loss_weights: dict[Target, Annotated[float, Field(gt=0)]] = Field(default={})
    """Each target's weight in the loss; 1 for those not named."""

    def check_targets(self, targets: Sequence[str]) -> None:
        super().check_targets(targets)
        if stray := [name for name in self.loss_weights if name not in targets]:
            raise ValueError(f"loss_weights of {self.name} name {some(stray)}, not among the targets")
