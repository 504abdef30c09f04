"""The settings of model `hopcast`."""

from typing import Literal

from pydantic import Field

from hopcast.config.kinds.shared import NeuralSettings, Schedule
from hopcast.config.section import Unique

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


class Hopcast(NeuralSettings):
    """Positive terms for each node on a path, on top of the simulation. It has intervals and takes probes."""

    has_intervals = True
    is_ensemble = True
    can_be_exported = True
    kind: Literal["hopcast"]
    epochs: int = Field(60, ge=1)
    """Passes over the training networks. The last is kept, so no held-out network helps to choose it."""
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
    """The standard deviation of the noise that is added to the scaled inputs in training."""
    without_inputs: Unique[InputGroup] = Field(default=[])
    """Inputs to hide, to see what they are worth. The model still adds its terms to the simulation.
    Hiding `network load` changes nothing, since a new model has no such input.
    """
