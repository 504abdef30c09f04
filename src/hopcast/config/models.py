"""The models of an experiment."""

from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter, model_validator

from hopcast.config.base import Name, Settings
from hopcast.statistics import Latency

MAIN_SIMULATION = "main"
ScalingMethod = Literal["log", "min-max", "z-score", "log-robust"]
LossKind = Literal["mse", "huber", "quantile"]


class ModelSettings(Settings):
    kind: str
    name: Name
    """The model's name in tables and paths. Its kind, unless given."""
    simulation: Name = MAIN_SIMULATION
    """Its simulated input: the study's `simulate`, or one of its `other_simulations`."""

    @model_validator(mode="before")
    @classmethod
    def _named_after_kind(cls, given: Any) -> Any:
        return {"name": given.get("kind"), **given} if isinstance(given, dict) else given

    @property
    def module(self) -> str:
        return f"hopcast.models.{self.kind.replace('-', '_')}"


class HopCount(ModelSettings):
    """Baseline: the training median of the flows with the same number of hops."""

    kind: Literal["hop-count"]


class ScaledSimulation(ModelSettings):
    """Baseline: each simulated statistic times the training median of label over simulation."""

    kind: Literal["scaled-simulation"]


class NeuralSettings(ModelSettings):
    epochs: int = Field(100, ge=1)
    """Passes over the training networks. The one with the best validation MAPE is kept."""
    batch_size: int = Field(2, ge=1)
    """Networks per step."""
    learning_rate: float = Field(0.00541, gt=0)
    """Adam's first learning rate."""
    learning_rate_factor: float = Field(0.7, gt=0, lt=1)
    """Multiplies the learning rate after ten epochs without a better validation loss."""
    validation_share: float = Field(0.15, gt=0, lt=1)
    """The share of the training networks that each seed sets aside to choose the epoch."""
    scaling: ScalingMethod = "log"
    """Of inputs and targets. `log` is log(1 + x) in µs or Mbit/s; `log-robust` adds median and IQR."""
    loss: LossKind = "mse"
    """On the scaled targets. `quantile` takes each target's own level, from 0.01 to 0.999."""
    loss_weights: dict[Latency, Annotated[float, Field(gt=0)]] = Field(default={})
    """Each target's weight in the loss; 1 for those not named."""


class Sim2hw(NeuralSettings):
    """Sim2HW. The defaults are the paper's."""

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


class NcGnn(NeuralSettings):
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


Model = Annotated[Sim2hw | NcGnn | HopCount | ScaledSimulation, Field(discriminator="kind")]
MODEL: TypeAdapter[Model] = TypeAdapter(Model)
BASELINES = ("hop-count", "scaled-simulation")
