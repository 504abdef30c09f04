"""What the kinds of model have in common, and the families that the trainer tells apart."""

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from hopcast.config.base import NAME_PATTERN, Name, Settings, Targets
from hopcast.config.search import DEFAULT_SPACE, Range, Search
from hopcast.errors import some
from hopcast.statistics import LATENCIES, Latency

MAIN_SIMULATION = "main"
NO_SIMULATION = "none"
ScalingMethod = Literal["log", "min-max", "z-score", "log-robust"]
Schedule = Literal["plateau", "constant", "one-cycle"]
LossKind = Literal["mse", "huber", "quantile"]


class ModelSettings(Settings):
    predicts: ClassVar[tuple[str, ...]] = LATENCIES
    needs_queues: ClassVar[bool | None] = False
    """Whether it is a model of schedulers and finite buffers, for a `bnnet` data set. None for either."""
    needs_simulation: ClassVar[bool] = True
    is_calibrated: ClassVar[bool] = False
    """Whether a model without a training gets intervals."""

    kind: str
    name: Name
    """The model's name in tables and paths. Its kind, unless given."""
    simulation: Name = MAIN_SIMULATION
    """Its simulated input: the study's `simulate`, or one of its `other_simulations`."""

    targets: Targets | None = None
    """Predict only these of the experiment's targets."""

    @model_validator(mode="before")
    @classmethod
    def _named_after_kind(cls, given: Any) -> Any:
        return {"name": given.get("kind"), **given} if isinstance(given, dict) else given

    @property
    def module(self) -> str:
        return f"hopcast.models.{self.kind.replace('-', '_')}"

    @property
    def modules(self) -> tuple[str, str]:
        """Its own code and that of its settings, both of which a job finds by the `kind`."""
        return self.module, type(self).__module__

    def targets_among(self, targets: Sequence[str]) -> list[str]:
        return [
            target for target in targets if target in self.predicts and target in (self.targets or targets)
        ]


class NeuralSettings(ModelSettings):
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
    """The most that it sets aside."""
    start_from: str | None = Field(
        None, pattern=rf"^({NAME_PATTERN}/{NAME_PATTERN}|hvnet|mhnet|.+\.safetensors)$"
    )
    """Fine-tune a model of the same shape: `hvnet`, `mhnet`, a model file, or `<experiment>/<model>`."""

    search: Search | None = None
    """Search for some of these settings first."""

    @model_validator(mode="after")
    def _searches_its_settings(self) -> Self:
        # Trials must be scored on the same networks, from the same features.
        fixed = {
            "targets",
            "kind",
            "name",
            "simulation",
            "start_from",
            "search",
            "validation_share",
            "validation_networks",
        }
        searchable = set(type(self).model_fields) - fixed - {"members"}
        if self.search and (stray := [key for key in self.search_space if key not in searchable]):
            raise ValueError(f"search.space cannot have {some(stray)}")
        return self

    @property
    def is_balanced(self) -> bool:
        """Whether the gradients of its targets' losses are balanced, in place of added."""
        return False

    @property
    def search_space(self) -> dict[str, Range]:
        return (self.search and self.search.space) or self.default_space

    @property
    def start_experiment(self) -> tuple[str, str] | None:
        """The experiment and the model that `start_from` names, unless it names a file."""
        if not self.start_from or "/" not in self.start_from or self.start_from.endswith(".safetensors"):
            return None
        experiment, _, model = self.start_from.partition("/")
        return experiment, model


class ScaledTargets(NeuralSettings):
    """A model that answers with scaled latencies. The other neural models answer in SI units."""

    scaling: ScalingMethod = "log"
    """Of inputs and targets. `log` is log(1 + x) in µs or Mbit/s; `log-robust` adds median and IQR."""
    loss: LossKind = "mse"
    """On the scaled targets. `quantile` takes each target's own level, from 0.01 to 0.999."""
    loss_weights: dict[Latency, Annotated[float, Field(gt=0)]] = Field(default={})
    """Each target's weight in the loss; 1 for those not named."""


class EnsembleModel(NeuralSettings):
    """A mean of members that each leave out a fold of the networks."""

    members: int
