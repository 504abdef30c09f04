"""The settings of model `hopcast`."""

from typing import Literal, Self

from pydantic import Field, model_validator

from hopcast.config.kinds.shared import NeuralSettings, Schedule
from hopcast.config.section import Settings, Unique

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


class Pretraining(Settings):
    """[Learning from simulated labels](../docs/pretraining.md), before the measured ones."""

    networks: int = Field(250, ge=2, le=100_000)
    """How many networks to simulate. Each is a training network with other traffic."""
    equipment_spread: float = Field(0.25, ge=0, le=1)
    """Each network's equipment is the calibrated one, with a log-normal factor on each value. This is the
    standard deviation of that factor's logarithm.
    """
    epochs: int = Field(30, ge=1)
    """Passes over the simulated networks."""


class Hopcast(NeuralSettings):
    """Positive terms for each node on a path, on top of the simulation. It has intervals and takes probes."""

    has_intervals = True
    is_ensemble = True
    can_be_exported = True
    shape_keys = ("correction", "hidden_size", "rounds")
    kind: Literal["hopcast"]
    epochs: int = Field(60, ge=1)
    """Passes over the training networks. The last is kept, so no held-out network helps to choose it."""
    batch_size: int = Field(8, ge=1)
    learning_rate: float = Field(0.01, gt=0)
    schedule: Schedule = "one-cycle"
    members: int = Field(5, ge=2)
    """It averages this many models. Each leaves out one fold of the networks, which calibrates it."""
    correction: Literal["add", "scale"] = "add"
    """`add` puts a term for each node on top of the simulation. `scale` multiplies the simulated minimum and
    the simulated queueing by a factor each, which suits a simulation that is nearly right.
    """
    pretrain: Pretraining | None = None
    """Learn from simulated labels first. The experiment needs its `calibrated-simulation`."""
    hidden_size: int = Field(48, ge=1)
    """The width of a state."""
    rounds: int = Field(0, ge=0)
    """Rounds in which nodes and ports pool the learnt states of their flows, besides their loads."""
    input_noise: float = Field(0.1, ge=0)
    """The standard deviation of the noise that is added to the scaled inputs in training."""
    without_inputs: Unique[InputGroup] = Field(default=[])
    """Inputs to hide, to see what they are worth. The model still adds its terms to the simulation.
    Hiding `network load` changes nothing, since a new model has no such input.
    """

    @model_validator(mode="after")
    def _starts_from_its_pretraining(self) -> Self:
        if self.pretrain and self.start_from:
            raise ValueError("give pretrain or start_from, not both: each sets the first weights")
        return self

    @property
    def fixed_by_start(self) -> tuple[str, ...]:
        return ("pretrain", "without_inputs", *self.shape_keys) if self.pretrain else super().fixed_by_start

    @property
    def is_pretrained(self) -> bool:
        return self.pretrain is not None
