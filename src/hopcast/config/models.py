"""The models of an experiment."""

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, TypeAdapter, model_validator

from hopcast.config.base import NAME_PATTERN, Name, Settings, Targets, Unique
from hopcast.config.search import DEFAULT_SPACE, SIM2HW_SPACE, Range, Search
from hopcast.errors import some
from hopcast.statistics import BNNET_TARGETS, LATENCIES, MHNET_TARGETS, TARGETS, Latency

MAIN_SIMULATION = "main"
NO_SIMULATION = "none"
ScalingMethod = Literal["log", "min-max", "z-score", "log-robust"]
InputGroup = Literal[
    "node load",
    "port load",
    "port utilisation",
    "fan-out",
    "flow counts",
    "network load",
    "flow",
    "simulation",
    "bounds",
]
Schedule = Literal["plateau", "constant", "one-cycle"]
LossKind = Literal["mse", "huber", "quantile"]


class ModelSettings(Settings):
    predicts: ClassVar[tuple[str, ...]] = LATENCIES
    needs_queues: ClassVar[bool | None] = False
    """Whether it is a model of schedulers and finite buffers, for a `bnnet` data set. None for either."""
    needs_simulation: ClassVar[bool] = True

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

    def targets_among(self, targets: Sequence[str]) -> list[str]:
        return [
            target for target in targets if target in self.predicts and target in (self.targets or targets)
        ]


class HopCount(ModelSettings):
    """Baseline: the training median of the flows with the same number of hops."""

    kind: Literal["hop-count"]


class ScaledSimulation(ModelSettings):
    """Baseline: each simulated statistic times the training median of label over simulation."""

    kind: Literal["scaled-simulation"]


class Queueing(ModelSettings):
    """Baseline: each queue as an M/M/1/K queue."""

    predicts, needs_queues, needs_simulation = BNNET_TARGETS, True, False
    kind: Literal["queueing"]


class PlainSimulation(ModelSettings):
    """Baseline: the simulation's own statistics."""

    predicts, needs_queues = TARGETS, None
    kind: Literal["simulation"]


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
        if stray := [key for key in self.search_space if key not in searchable]:
            raise ValueError(f"search.space cannot have {some(stray)}")
        return self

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


class Sim2hw(ScaledTargets):
    """Sim2HW. The defaults are the paper's."""

    default_space = SIM2HW_SPACE
    kind: Literal["sim2hw"]
    operator: Literal["sage", "gatv2", "ggnn"] = "sage"
    """The graph layer."""
    simulation_input: bool = True
    """Whether the model sees the simulation at all."""
    hidden_size: int = Field(32, ge=1)
    """The width of a node's state."""
    layers: int = Field(1, ge=1)
    """Graph layers with weights of their own."""
    unrollings: int = Field(4, ge=1)
    """How often each graph layer is applied."""
    input_layer: bool = True
    """Whether a linear layer comes before the graph layers."""
    dropout: float = Field(0.000173, ge=0, lt=1)
    """After the input layer and in the readout."""
    cell_dropout: float = Field(0.228, ge=0, lt=1)
    """After a `ggnn` layer; the other operators have none."""


class NcGnn(ScaledTargets):
    """The network-calculus GNN. The defaults are the paper's Table 3; it does not state its scaling."""

    kind: Literal["nc-gnn"]
    epochs: int = Field(300, ge=1)
    batch_size: int = Field(8, ge=1)
    learning_rate: float = Field(0.0005, gt=0)
    validation_share: float = Field(0.2, gt=0, lt=1)
    scaling: ScalingMethod = "log-robust"
    loss: LossKind = "huber"
    operator: Literal["sage", "gat"] = "sage"
    """The graph layer."""
    bounds_input: bool = True
    """Whether the model sees the TFA and SFA bounds, and the flag of an infinite one."""
    simulation_input: bool = False
    """Whether it sees the simulated statistics, which the paper does not have."""
    hidden_size: int = Field(4, ge=1)
    """The width of a node's state."""
    steps: int = Field(4, ge=1)
    """Message-passing steps, each with weights of its own."""
    jumping_knowledge: bool = True
    """Whether the readout sees the state after every step."""
    dropout: float = Field(0.3, ge=0, lt=1)
    """Before the readout."""
    cell_dropout: float = Field(0.1, ge=0, lt=1)
    """After each step."""


class Hopcast(NeuralSettings):
    """Positive terms for each node on a path, on top of the simulation. It has intervals and takes probes."""

    kind: Literal["hopcast"]
    epochs: int = Field(60, ge=1)
    """Passes over the training networks. The last is kept, so that `members` are held out in earnest."""
    batch_size: int = Field(8, ge=1)
    learning_rate: float = Field(0.01, gt=0)
    schedule: Schedule = "one-cycle"
    members: int = Field(5, ge=2)
    """It averages this many models. Each leaves out one fold of the networks, which calibrates it."""
    hidden_size: int = Field(48, ge=1)
    """The width of a state."""
    rounds: int = Field(0, ge=0)
    """Rounds in which nodes and ports pool the learnt states of their flows, besides their loads."""
    input_noise: float = Field(0.1, ge=0)
    """Added to the scaled inputs in training, as a standard deviation."""
    without_inputs: Unique[InputGroup] = Field(default=[])
    """Inputs to hide, to see what they are worth. The simulation still sets the floor."""


class QueueModel(NeuralSettings):
    predicts, needs_queues, needs_simulation = MHNET_TARGETS, True, False
    epochs: int = Field(100, ge=1)
    networks_per_epoch: int | None = Field(2000, ge=1)
    batch_size: int = Field(2, ge=1)
    learning_rate: float = Field(0.005, gt=0)
    schedule: Schedule = "one-cycle"
    max_gradient_norm: float | None = Field(100, gt=0)
    validation_share: float = Field(0.1, gt=0, lt=1)
    validation_networks: int | None = Field(200, ge=1)
    hidden_size: int = Field(32, ge=1)
    """The width of a state."""
    readout_size: int = Field(16, ge=1)
    """The width of a readout's two hidden layers."""


class BalancedModel(QueueModel):
    balance_gradients: bool = True
    """The paper's Algorithm 1. Without it the losses are simply added, as in its MHNet-U."""


class MhNet(BalancedModel):
    """MHNet. The sizes are the paper's; docs/mhnet.md says which training settings are not."""

    kind: Literal["mhnet"]
    iterations: int = Field(8, ge=1)
    """Rounds of message passing."""
    readout: Literal["exp", "relu"] = "exp"
    """The last activation for delay and jitter. The paper has `relu`."""


class MhNetPlus(QueueModel):
    """MHNet's backbone, correcting a short simulation. It predicts p50 and p90 too."""

    predicts, needs_simulation = BNNET_TARGETS, True
    kind: Literal["mhnet-plus"]
    iterations: int = Field(3, ge=1)
    """Rounds of message passing."""


class RouteNetFermi(QueueModel):
    """RouteNet-Fermi: a model of its own for each of delay, jitter and loss."""

    kind: Literal["routenet-fermi"]
    iterations: int = Field(8, ge=1)
    """Rounds of message passing."""


class Rnn(BalancedModel):
    """The MHNet paper's RNN baseline: one walk along each path, and no message passing."""

    kind: Literal["rnn"]


class Gat(BalancedModel):
    """The MHNet paper's GAT baseline."""

    kind: Literal["gat"]
    iterations: int = Field(4, ge=1)
    """Attention layers."""


Model = Annotated[
    Hopcast
    | Sim2hw
    | NcGnn
    | HopCount
    | ScaledSimulation
    | MhNet
    | MhNetPlus
    | RouteNetFermi
    | Rnn
    | Gat
    | Queueing
    | PlainSimulation,
    Field(discriminator="kind"),
]
MODEL: TypeAdapter[Model] = TypeAdapter(Model)
BASELINES = ("hop-count", "scaled-simulation")
QUEUE_BASELINES = ("queueing",)
